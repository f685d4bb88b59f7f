/** The version of every record that this release writes. Earlier versions are read too. */
export const FORMAT_VERSION = 2;
