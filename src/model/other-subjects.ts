/** The subject of the row in which a report counts the gaps that it does not list. The console's page needs it without zod. */
export const OTHER_SUBJECTS = '(others)';
