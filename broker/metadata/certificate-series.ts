const SERIES_DIGITS = 16;

/**
 * The first 16 hexadecimal digits of a certificate's serial number. A renewal keeps them and a replacement does not,
 * so a user that is bound to a series can go on with the certificate that it has loaded, but with none that was replaced.
 */
export function seriesOf(serialNumber: string): string {
  return serialNumber.toUpperCase().padEnd(SERIES_DIGITS, '0').slice(0, SERIES_DIGITS);
}
