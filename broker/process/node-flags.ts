/**
 * What a broker's Node is started with, here and in the Dockerfile. Node 24 would let the young generation grow to
 * 192 MB, which gains no speed. It cannot be set from inside the process.
 */
export const BROKER_NODE_FLAGS = ['--max-semi-space-size=16'];
