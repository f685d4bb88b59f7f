/** The text as one argument of a command in a POSIX shell. */
export function shellWord(text: string): string {
  return /^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

/** A remedy may end in a command, in which `RUN` stands for the id of the run. A sender chooses the id of its batch. */
export function withRunId(remedy: string, run: string): string {
  return remedy.replace(/ RUN$/, () => ` ${run.startsWith('-') ? '-- ' : ''}${shellWord(run)}`);
}
