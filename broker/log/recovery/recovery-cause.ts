/**
 * - `clean`: the last run synced everything.
 * - `crash`: what follows the checkpoint may be torn, or only in the page cache.
 * - `io-error`: the same, and the kernel may have given up on pages that it still shows.
 * - `damage`: all is read again, and the checkpoint says only how far the log reached, and with which epochs.
 */
export type RecoveryCause = 'clean' | 'crash' | 'io-error' | 'damage';
