// After changing a metric, a dashboard or an alert: npx vitest run test/unit/monitoring --update
import { expect, test } from 'vitest';
import { metricsPage } from '../../../monitoring/metrics-page.ts';

test('the page of metrics matches the catalogue', async () => {
  await expect(metricsPage()).toMatchFileSnapshot('../../../docs/metrics.md');
});
