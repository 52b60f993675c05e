import { z } from 'zod';
import { authenticationSchema } from './cluster-security.ts';
import { textMapSchema } from './kind.ts';

export const externalSchema = z
  .strictObject({
    type: z
      .enum(['NodePort', 'LoadBalancer'])
      .describe('The type of its Services: one to bootstrap, and one a broker.'),
    authentication: authenticationSchema.describe(
      'How its clients log in. With `None`, whoever can reach the Services can read and write every topic.',
    ),
    host: z
      .string()
      .max(253)
      .regex(/^([a-zA-Z0-9.-]|\{id\})+$/, 'use a host name or an IPv4 address, with no port')
      .optional()
      .describe(
        "What brokers advertise, with `{id}` for the broker's id. Unset, its node's or load balancer's address.",
      ),
    firstNodePort: z
      .int()
      .min(1)
      .max(65535)
      .optional()
      .describe("The bootstrap Service's node port. Broker 0 gets the next, and so on. Unset, Kubernetes chooses."),
    trafficPolicy: z
      .enum(['Local', 'Cluster'])
      .optional()
      .describe(
        "The Services' `externalTrafficPolicy`. Unset, `Local`. With `Cluster`, a port works on every node, but brokers see nodes in place of clients, so a `host` in an ACL matches no client.",
      ),
    annotations: textMapSchema.optional().describe('For each of the Services.'),
    sourceRanges: z
      .array(z.string().min(1))
      .optional()
      .describe('The CIDR ranges that load balancers let in. Unset, all. Only for `LoadBalancer`.'),
  })
  .describe('A listener for clients outside Kubernetes.');

export type External = z.output<typeof externalSchema>;
