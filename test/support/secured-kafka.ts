import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort, LOOPBACK } from '../../scripts/services/addresses.mjs';
import { kafka, prepareBroker } from '../../scripts/services/catalog/kafka.mjs';
import { run } from '../../scripts/services/commands.mjs';
import { launch } from '../../scripts/services/launch.mjs';
import { localRunner } from '../../scripts/services/runners/local.mjs';
import { stopInstance } from '../../scripts/services/stop.mjs';
import { kafkajs } from '../../src/clients/kafka/kafkajs.js';

/** Every way of logging in leads to this one principal. */
export const USER = 'tributary';
export const PASSWORD = 'throwaway-password';
export const PASSPHRASE = 'throwaway-passphrase';

const SECURITY = 'org.apache.kafka.common.security';
const SCRAM = ['SCRAM-SHA-256', 'SCRAM-SHA-512'];
const LOGIN_MODULES = {
  ...Object.fromEntries(SCRAM.map((mechanism) => [mechanism, 'scram.ScramLoginModule required'])),
  PLAIN: `plain.PlainLoginModule required user_${USER}="${PASSWORD}"`,
  OAUTHBEARER: 'oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker"',
};

/** Self-signed, so each is its own authority. */
async function makeCertificates(cwd) {
  const make = (name, options) =>
    run(
      'openssl',
      `req -x509 -newkey rsa:2048 -days 1 -keyout ${name}.key -out ${name}.pem ${options}`.split(' '),
      { cwd },
    );
  await make('broker', `-nodes -subj /CN=broker -addext subjectAltName=IP:${LOOPBACK}`);
  await make('client', `-passout pass:${PASSPHRASE} -subj /CN=${USER}`);
  const parts = ['broker.key', 'broker.pem'].map((name) => readFileSync(join(cwd, name)));
  writeFileSync(join(cwd, 'keystore.pem'), Buffer.concat(parts));
}

/** A real broker that denies what no ACL allows. Its plain listener is the administrator's. */
export async function startSecuredKafka() {
  const folder = mkdtempSync(join(tmpdir(), 'tributary-'));
  await makeCertificates(folder);
  const addresses = {};
  const prepareLocal = async (instance, log) => {
    for (const listener of ['SASL_SSL', 'SSL']) addresses[listener] = kafka.addressAt(await freePort());
    return prepareBroker(instance, log, {
      listeners: Object.entries(addresses).map((listener) => listener.join('://')),
      formatArgs: SCRAM.map((mechanism) => `--add-scram=${mechanism}=[name=${USER},password=${PASSWORD}]`),
      settings: [
        'listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL',
        'authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer',
        'super.users=User:ANONYMOUS',
        // As on many clusters, so that a careless request for metadata would show.
        'auto.create.topics.enable=true',
        'ssl.keystore.type=PEM',
        `ssl.keystore.location=${join(folder, 'keystore.pem')}`,
        'ssl.truststore.type=PEM',
        `ssl.truststore.location=${join(folder, 'client.pem')}`,
        'listener.name.ssl.ssl.client.auth=required',
        'ssl.principal.mapping.rules=RULE:^CN=(.*)$/$1/,DEFAULT',
        `sasl.enabled.mechanisms=${Object.keys(LOGIN_MODULES)}`,
        ...Object.entries(LOGIN_MODULES).map(
          ([mechanism, module]) =>
            `listener.name.sasl_ssl.${mechanism.toLowerCase()}.sasl.jaas.config=${SECURITY}.${module};`,
        ),
      ],
    });
  };
  const service = { ...kafka, name: 'secured-kafka', preferredPort: 0, prepareLocal };
  const instance = await launch(service, { runner: localRunner, log: () => {} });

  const client = new kafkajs.Kafka({
    brokers: [kafka.addressAt(instance.port)],
    logLevel: kafkajs.logLevel.NOTHING,
    connectionTimeout: 10_000,
    retry: { retries: 10, initialRetryTime: 100, maxRetryTime: 1000 },
  });
  const admin = client.admin();
  const producer = client.producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner });
  await Promise.all([admin.connect(), producer.connect()]);

  const { AclResourceTypes, AclOperationTypes, AclPermissionTypes, ResourcePatternTypes } = kafkajs;
  const bindings = (acls) =>
    acls.flatMap(({ resource, name, operations }) =>
      operations.map((operation) => ({
        resourceType: AclResourceTypes[resource.toUpperCase()],
        resourceName: name,
        resourcePatternType: ResourcePatternTypes.LITERAL,
        principal: `User:${USER}`,
        host: '*',
        operation: AclOperationTypes[operation.replace(/\B[A-Z]/, '_$&').toUpperCase()],
        permissionType: AclPermissionTypes.ALLOW,
      })),
    );
  return {
    folder,
    addresses,
    admin,
    producer,
    allow: (acls) => admin.createAcls({ acl: bindings(acls) }),
    revoke: (acls) => admin.deleteAcls({ filters: bindings(acls) }),
    async stop() {
      await Promise.all([admin.disconnect(), producer.disconnect()]);
      await stopInstance(instance);
      rmSync(folder, { recursive: true });
    },
  };
}
