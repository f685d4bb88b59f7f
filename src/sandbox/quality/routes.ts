import { CHECK_IMPORT_PATH } from '../http/paths.js';
import { described, type Routes } from '../http/router.js';
import { deleteHandler, getHandler, itemPath, listHandler, type ApiContext } from '../resources/resource.js';
import { uploadRoutes } from '../resources/upload.js';
import { IMPORT_CONTRACT, importChecks } from './check-import.js';
import { checks } from './checks.js';
import { resultUpload } from './result-upload.js';
import { results } from './results.js';
import { suites } from './suites.js';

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
