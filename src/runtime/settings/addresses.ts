import { z } from 'zod';

const address = z
  .string()
  .trim()
  .min(1)
  .regex(/^[^\s/@]+:\d+$/, 'must be host:port');

/** A list, or one text with commas, as a variable gives. */
export const Addresses = z.preprocess(
  (addresses) => (typeof addresses === 'string' ? addresses.split(',') : addresses),
  z.array(address).min(1),
);
