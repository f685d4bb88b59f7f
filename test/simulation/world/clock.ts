/**
 * Virtual time and seeded chance. Importing this file replaces the process's timers, clocks and random numbers,
 * so it must be imported first. Time stands still while code runs, and then jumps to the next timer.
 */
import asyncHooks from 'node:async_hooks';
import crypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';

const START = Date.UTC(2026, 3, 1);
const afterMicrotasks = timers.setImmediate;

class Timer {
  isCleared = false;

  constructor(
    readonly dueAt,
    readonly callback,
  ) {}

  unref() {
    return this;
  }
}

let elapsed = 0;
let state = 0;
/** The timer that is due first is the last. Timers that are due together fire in the order of their making. */
let queue = [];
let realWork;

export const now = () => elapsed;

export function at(dueAt, callback) {
  const timer = new Timer(Math.max(dueAt, elapsed), callback);
  queue.splice(queue.findLastIndex((other) => other.dueAt > timer.dueAt) + 1, 0, timer);
  return timer;
}

export const after = (milliseconds, callback) => at(elapsed + milliseconds, callback);

export const wait = (milliseconds) => new Promise((resolve) => after(milliseconds, resolve));

/** Stops the clock during real input or output, whose duration would otherwise change the order of events. */
export const outsideTime = (work) => new Promise((resolve) => after(0, () => resolve((realWork = work()))));

/** Runs `main` from time zero, and then drops the timers that are left. */
export async function inVirtualTime(seed, main) {
  elapsed = 0;
  state = crypto.hash('md5', seed, 'buffer').readInt32BE();
  queue = [];
  let isOver = false;
  const result = main();
  void Promise.allSettled([result]).then(() => (isOver = true));
  for (await afterMicrotasks(); !isOver; await afterMicrotasks()) {
    let timer = queue.pop();
    while (timer?.isCleared) timer = queue.pop();
    if (!timer) throw new Error('Everything waits, and no timer is left');
    elapsed = timer.dueAt;
    timer.callback();
    if (realWork) await Promise.allSettled([realWork]);
    realWork = undefined;
  }
  return result;
}

/** Mulberry32. */
Math.random = () => {
  state = (state + 0x6d2b79f5) | 0;
  let mixed = Math.imul(state ^ (state >>> 15), state | 1);
  mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
  return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
};
crypto.randomUUID = () =>
  'xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx'.replaceAll('x', () => Math.floor(Math.random() * 16).toString(16));

Date.now = () => START + Math.floor(elapsed);
// A cache takes the time zero for no time at all.
performance.now = () => 1 + elapsed;
performance.eventLoopUtilization = () => ({ idle: 1, active: 0, utilization: 0 });

globalThis.setTimeout = (callback, milliseconds = 1, ...args) => after(milliseconds, () => callback(...args));
globalThis.setInterval = (callback, milliseconds) => {
  const interval = new Timer();
  const tick = () => {
    if (interval.isCleared) return;
    after(milliseconds, tick);
    callback();
  };
  after(milliseconds, tick);
  return interval;
};
globalThis.clearTimeout = globalThis.clearInterval = (timer) => {
  if (timer) timer.isCleared = true;
};
timers.setImmediate = () => wait(0);
timers.setTimeout = (milliseconds, value, { signal } = {}) =>
  new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => {
      timer.isCleared = true;
      reject(signal.reason);
    };
    const timer = after(milliseconds, () => {
      signal?.removeEventListener('abort', abort);
      resolve(value);
    });
    signal?.addEventListener('abort', abort, { once: true });
  });

// Only the watchdogs of the health report use it, and in Node 20 it slows every promise down.
Object.defineProperty(asyncHooks, 'AsyncLocalStorage', {
  value: class {
    run = (_store, work) => work();
    getStore = () => undefined;
  },
});
syncBuiltinESMExports();
