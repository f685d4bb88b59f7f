/** Runs before each test file, so that the source is compiled as in the command. It saves processor time too. */
import { optimizeOnlyHotCode } from '../../src/runtime/compiler-tuning.js';

optimizeOnlyHotCode();
