const QUOTED_LINES = 25;

/** A service cannot be had. The message is meant for the user and needs no stack trace. */
export class ServicesUnavailable extends Error {
  name = 'ServicesUnavailable';
}

export function missingTool(tool, { debian, macos }) {
  return new ServicesUnavailable(
    `${tool} is missing. Start a Docker engine, or install it:\n` +
      `  Debian: sudo apt-get install ${debian}\n` +
      `  macOS:  brew install ${macos}`,
  );
}

export function failureWithOutput(summary, output) {
  const lastLines = output.trimEnd().split('\n').slice(-QUOTED_LINES);
  return new ServicesUnavailable([summary, ...lastLines.map((line) => `  | ${line}`)].join('\n'));
}

/** Reports every problem at once, and each once: Kafka and the registry miss the same Java. */
export function combinedFailure(errors) {
  const unexpected = errors.find((error) => !(error instanceof ServicesUnavailable));
  return unexpected ?? new ServicesUnavailable([...new Set(errors.map(({ message }) => message))].join('\n'));
}
