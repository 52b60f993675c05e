#!/usr/bin/env node
// tidemark-advertise, a program of the image: gives a waiting broker its address, and ends when that broker is ready.
import { sendAddress } from '../broker/process/late-address.ts';

const [address, ...more] = process.argv.slice(2);
try {
  if (address === undefined || address.startsWith('-') || more.length > 0) throw new Error('give one HOST:PORT');
  await sendAddress(address);
} catch (error) {
  console.error(`tidemark-advertise: ${(error as Error).message}`);
  process.exitCode = 1;
}
