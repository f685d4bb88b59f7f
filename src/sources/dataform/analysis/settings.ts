/** The settings of a local project, under the names that a compiled graph has for them. */
import { parseDocument } from 'yaml';
import { z } from 'zod';

/** The first replaces the second, if a project has both. */
export const SETTINGS_FILES = ['workflow_settings.yaml', 'dataform.json'] as const;
export type SettingsFile = (typeof SETTINGS_FILES)[number];

const scalar = z.union([z.string(), z.number(), z.boolean()], { error: 'must be text' }).transform(String);
const setting = scalar.nullish().transform((value) => value || undefined);
const notAMap = { error: 'must be a set of keys and values' };

const shared = {
  defaultLocation: setting,
  vars: z.record(z.string(), setting, notAMap).nullish(),
  defaultIcebergConfig: z
    .object(
      { bucketName: setting, tableFolderRoot: setting, tableFolderSubpath: setting, connection: setting },
      notAMap,
    )
    .nullish(),
};

/** Both `dataform.json` and a graph's `projectConfig`. */
export const ProjectConfig = z.object(
  {
    warehouse: setting,
    defaultDatabase: setting,
    defaultSchema: setting,
    assertionSchema: setting,
    databaseSuffix: setting,
    schemaSuffix: setting,
    tablePrefix: setting,
    ...shared,
  },
  notAMap,
);
export type ProjectConfig = Partial<z.infer<typeof ProjectConfig>>;

const WorkflowSettings = z
  .object(
    {
      defaultProject: setting,
      defaultDataset: setting,
      defaultAssertionDataset: setting,
      projectSuffix: setting,
      datasetSuffix: setting,
      namePrefix: setting,
      ...shared,
    },
    notAMap,
  )
  .transform(
    ({
      defaultProject,
      defaultDataset,
      defaultAssertionDataset,
      projectSuffix,
      datasetSuffix,
      namePrefix,
      ...rest
    }): ProjectConfig => ({
      defaultDatabase: defaultProject,
      defaultSchema: defaultDataset,
      assertionSchema: defaultAssertionDataset,
      databaseSuffix: projectSuffix,
      schemaSuffix: datasetSuffix,
      tablePrefix: namePrefix,
      ...rest,
    }),
  );

/** A problem quotes no value, as a variable may hold a secret. */
export function readSettings(
  file: SettingsFile,
  text: string,
): { settings: ProjectConfig } | { problem: string } {
  const isJson = file === 'dataform.json';
  const parsed = parseDocument(text, { merge: true, uniqueKeys: !isJson });
  let document: unknown;
  try {
    if (!isJson && parsed.errors[0]) throw parsed.errors[0];
    document = isJson ? JSON.parse(text) : parsed.toJS();
  } catch {
    const line = parsed.errors[0]?.linePos?.[0].line;
    return { problem: `it is not valid ${isJson ? 'JSON' : 'YAML'}${line ? ` at line ${line}` : ''}` };
  }
  const { data, error } = (isJson ? ProjectConfig : WorkflowSettings).safeParse(document);
  if (data) return { settings: data };
  return {
    problem: error.issues.map(({ path, message }) => `${path.join('.') || 'it'} ${message}`).join('; '),
  };
}

/** What the compiler reports wins, since it has applied that. */
export function completed(reported: ProjectConfig, settings: ProjectConfig): ProjectConfig {
  return { ...settings, ...Object.fromEntries(Object.entries(reported).filter(([, value]) => value)) };
}
