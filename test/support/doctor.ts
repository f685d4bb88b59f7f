/** The warnings and failures, each as one line. */
export const problemsIn = (findings) =>
  findings
    .filter(({ status }) => status === 'failed' || status === 'warning')
    .map(({ status, check, message, remedy }) => `${status} ${check}: ${message} → ${remedy}`);
