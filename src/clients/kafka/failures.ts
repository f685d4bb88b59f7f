import { messageOf, Outage } from '../../runtime/errors.js';
import { errorTypeOf } from './protocol/errors.js';

export { errorTypeOf } from './protocol/errors.js';

/** kafkajs keeps only the text of a socket's error, so the text is matched. The first match counts. */
const DIAGNOSES: [RegExp, string][] = [
  [/SASL|token endpoint/, 'did not let this client log in (kafka.sasl)'],
  [/altnames/, 'has a certificate for another host name'],
  [/alert.*(certificate|unknown ca)/, 'wants a client certificate that it trusts (kafka.tls.certificate)'],
  [/certificate/, 'has a certificate that is not trusted (kafka.tls.ca)'],
  [
    /Closed connection|ECONNRESET|EPIPE|secure TLS|SSL routines/,
    'closed the connection, as it does if kafka.tls or kafka.sasl does not fit its listener',
  ],
  [/Connection (error|timeout)/, 'cannot be reached'],
];

/** Says why the first calls to a cluster failed, and which setting to look at. */
export function unusable(brokers: readonly string[], cause: unknown): Outage {
  const message = messageOf(cause);
  const [, diagnosis = 'cannot be used'] = DIAGNOSES.find(([sign]) => sign.test(message)) ?? [];
  return new Outage(`Kafka at ${brokers.join(', ')} ${isDenial(cause) ? 'cannot be used' : diagnosis}`, {
    cause,
  });
}

export function isDenial(error: unknown): boolean {
  return errorTypeOf(error)?.endsWith('_AUTHORIZATION_FAILED') ?? false;
}

/** How services without DescribeConfigs answer it. A missing ACL on the topic is not among them, as it can be granted. */
const REFUSALS =
  /^(?:UNSUPPORTED_VERSION|INVALID_REQUEST|POLICY_VIOLATION|CLUSTER_AUTHORIZATION_FAILED|UNKNOWN)$/;

/** Whether this failure of DescribeConfigs means that the broker does not offer it. */
export function hidesSettings(error: unknown): boolean {
  return (
    (error as Error).name === 'KafkaJSServerDoesNotSupportApiKey' || REFUSALS.test(errorTypeOf(error) ?? '')
  );
}
