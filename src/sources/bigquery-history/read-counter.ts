/** Counts the reads of each table on one UTC day. A crawl goes on from the counts that its mark holds. */
import { z } from 'zod';
import { isServiceAccount } from '../../model/addresses.js';
import { distinct, getOrAdd, sortBy } from '../../model/collections.js';
import { digest } from '../../model/digest.js';
import { Ref } from '../../model/ref.js';
import { ReadTotal } from '../../model/statement.js';
import type { EventTime } from '../../model/time.js';
import type { TableRead } from './analyzer.js';

const MOST_SERVICE_ACCOUNTS = 20;

export const TableCount = ReadTotal.omit({ project: true, day: true, people: true }).extend({
  table: Ref,
  people: z
    .array(z.string())
    .describe(
      'Twelve bits of a hash of each reader with the table and the day, so that a person counts once.',
    ),
});
export type TableCount = z.infer<typeof TableCount>;

interface Counts extends Omit<TableCount, 'columns'> {
  columns: Map<string, TableCount['columns'][number]>;
}

export class ReadCounter {
  private readonly tables = new Map<string, Counts>();
  private readonly changed = new Set<Counts>();

  constructor(
    private readonly project: string,
    private readonly day: number,
    earlier: readonly TableCount[],
  ) {
    for (const { columns, ...rest } of structuredClone(earlier))
      this.tables.set(rest.table.name, {
        ...rest,
        columns: new Map(columns.map((one) => [one.name.toLowerCase(), one])),
      });
  }

  add({ table, columns, hasUnknownColumns }: TableRead, at: EventTime, user: string | undefined): void {
    const counts = getOrAdd(this.tables, table.name, () => noCounts(table));
    this.changed.add(counts);
    const ofColumns = columns.map((name) =>
      getOrAdd(counts.columns, name.toLowerCase(), () => ({ name, count: 0, lastReadAt: at })),
    );
    for (const counted of new Set([counts, ...ofColumns])) {
      counted.count += 1;
      counted.lastReadAt = Math.max(counted.lastReadAt, at);
    }
    if (hasUnknownColumns) counts.withUnknownColumns += 1;
    if (user === undefined) return;
    if (!isServiceAccount(user)) {
      const code = digest([user.toLowerCase(), table.name, this.day]).slice(0, 2);
      if (!counts.people.includes(code)) counts.people.push(code);
    } else if (!counts.serviceAccounts.includes(user)) {
      counts.serviceAccounts = distinct([...counts.serviceAccounts, user]).slice(0, MOST_SERVICE_ACCOUNTS);
    }
  }

  /** For the mark. */
  all(): TableCount[] {
    return Array.from(this.tables.values(), listed);
  }

  /** For the catalog: the day's totals of the tables that have been read since the mark. */
  changedTotals(): { table: Ref; total: ReadTotal }[] {
    const { project, day } = this;
    return Array.from(this.changed, listed).map(({ table, people, ...counts }) => ({
      table,
      total: { project, day, ...counts, people: people.length },
    }));
  }
}

function noCounts(table: Ref): Counts {
  return {
    table,
    count: 0,
    lastReadAt: 0,
    withUnknownColumns: 0,
    serviceAccounts: [],
    people: [],
    columns: new Map(),
  };
}

function listed({ columns, ...rest }: Counts): TableCount {
  return { ...rest, columns: sortBy(columns.values(), ({ name }) => name) };
}
