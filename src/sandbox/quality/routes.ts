import { CHECK_IMPORT_PATH } from '../http/paths.js';
import { described, type Routes } from '../http/router.js';
import { type ApiContext, deleteHandler, getHandler, itemPath, listHandler } from '../resources/resource.js';
import { uploadRoutes } from '../resources/upload.js';
import { checks, IMPORT_CONTRACT, importChecks, suites } from './checks.js';
import { results, resultUpload } from './results.js';

export const QUALITY_ROUTES: Routes<ApiContext> = {
  [CHECK_IMPORT_PATH]: { POST: described(IMPORT_CONTRACT, importChecks) },
  [suites.path]: { GET: listHandler(suites) },
  [itemPath(suites)]: { GET: getHandler(suites), DELETE: deleteHandler(suites) },
  [checks.path]: { GET: listHandler(checks) },
  [itemPath(checks)]: { GET: getHandler(checks), DELETE: deleteHandler(checks) },
  [results.path]: { GET: listHandler(results) },
  [itemPath(results)]: { DELETE: deleteHandler(results) },
  ...uploadRoutes(resultUpload),
};
