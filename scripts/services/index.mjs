export { ServicesUnavailable } from './errors.mjs';
export { isolatedAwsEnv } from './aws-env.mjs';
export { isolatedGoogleEnv } from './google-env.mjs';
export { inspectServices } from './inspect.mjs';
export { startServices } from './start.mjs';
export { stopServices } from './stop.mjs';
