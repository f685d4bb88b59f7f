/**
 * With no request pending, each connection sets a timer with a negative delay again and again, and burns CPU.
 * https://github.com/tulios/kafkajs/issues/1704
 */
import { prototypeOf } from '../protocol/internals.js';

interface RequestQueue {
  pending: unknown[];
  scheduleCheckPendingRequests: (this: RequestQueue) => void;
}

const requestQueue = prototypeOf<RequestQueue>('network/requestQueue');
const { scheduleCheckPendingRequests } = requestQueue;

requestQueue.scheduleCheckPendingRequests = function () {
  if (this.pending.length > 0) scheduleCheckPendingRequests.call(this);
};
