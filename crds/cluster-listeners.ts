import { z } from 'zod';
import { externalSchema } from './cluster-external.ts';
import { authenticationSchema } from './cluster-security.ts';
import { secretNameSchema, textMapSchema } from './kind.ts';

const MAX_LISTENERS = 10;
/** It is part of Services' names. With no '-' in it, two Clusters' Services never share a name. */
export const LISTENER_NAME = '[a-z][a-z0-9]{0,10}';

const portSchema = z.int().min(1).max(65535);
const hostSchema = z
  .string()
  .max(253)
  .regex(/^[a-zA-Z0-9.-]+$/, 'use a host name or an IPv4 address, with no port');
const objectNameSchema = secretNameSchema;

const overrideSchema = z.strictObject({
  id: z.int().min(0).describe("The broker's id."),
  host: hostSchema.optional().describe('What it advertises.'),
  port: portSchema.optional().describe('The port that it advertises. A load balancer also listens on it.'),
  nodePort: portSchema.optional().describe("Its Service's node port."),
  annotations: textMapSchema.optional().describe('For its Service and route, over the others.'),
});

const { host, firstNodePort, trafficPolicy, sourceRanges } = externalSchema.shape;

const exposeSchema = z
  .strictObject({
    type: z
      .enum(['NodePort', 'LoadBalancer', 'Gateway'])
      .describe('A Service of that type to bootstrap and one a broker, or TLSRoutes that put all behind one address.'),
    gateway: z
      .strictObject({
        name: objectNameSchema.describe("The Gateway's name."),
        namespace: objectNameSchema.optional().describe("Its namespace. Unset, the Cluster's."),
        sectionName: objectNameSchema.optional().describe('One of its listeners. Unset, every one that fits.'),
      })
      .optional()
      .describe('The Gateway that the routes attach to, by a TLS listener in the mode `Passthrough`.'),
    host,
    bootstrapHost: hostSchema
      .optional()
      .describe(
        "The name that clients dial first. Unset, a node's or the load balancer's address, or for a Gateway `host` with `bootstrap` for `{id}`.",
      ),
    port: portSchema
      .optional()
      .describe("The port that clients dial. Unset, 443 for a Gateway, and the listener's own for load balancers."),
    firstNodePort,
    trafficPolicy,
    sourceRanges,
    annotations: textMapSchema.optional().describe('For each of the Services and routes.'),
    bootstrapAnnotations: textMapSchema.optional().describe('For those that bootstrap.'),
    brokerAnnotations: textMapSchema.optional().describe("For each broker's, with `{id}` in a value for its id."),
    brokers: z
      .array(overrideSchema)
      .max(100)
      .optional()
      .meta({
        description: 'What differs for single brokers.',
        'x-kubernetes-list-type': 'map',
        'x-kubernetes-list-map-keys': ['id'],
      }),
  })
  .describe('How clients outside Kubernetes reach it. Unset, it serves inside only.');

const listenerSchema = z.strictObject({
  name: z
    .string()
    .max(63)
    .regex(new RegExp(`^${LISTENER_NAME}$`), 'use at most 11 lower-case letters and digits, and start with a letter')
    .describe("At most 11 lower-case letters and digits. A User's `listener` and `--listener` take it."),
  port: z.int().min(1024).max(65535).describe("The port in the brokers' Pods."),
  tls: z
    .strictObject({
      enabled: z.boolean().optional().describe('With `false` it speaks plain text, whatever `spec.tls` says.'),
      secretName: secretNameSchema
        .optional()
        .describe('A Secret with its certificate, as in `spec.tls`. Unset, the operator issues that.'),
    })
    .optional()
    .describe('If present, even as `{}`, it speaks TLS. Unset, it does if there is a `spec.tls`.'),
  authentication: authenticationSchema.describe('How its clients log in.'),
  openToAll: z
    .boolean()
    .optional()
    .describe(
      'Must be true for `authentication: None` where another listener has a login. Whoever reaches this one may do everything, and no ACL binds them.',
    ),
  expose: exposeSchema.optional(),
});

export const listenersSchema = z
  .array(listenerSchema)
  .max(MAX_LISTENERS)
  .meta({
    description: 'More listeners for clients, beside the one on port 9092.',
    'x-kubernetes-list-type': 'map',
    'x-kubernetes-list-map-keys': ['name'],
  });

export const listenerStatusSchema = z
  .array(
    z.object({
      name: z.string().describe("The listener's name."),
      bootstrap: z.string().optional().describe("Its clients' `bootstrap.servers`, once that is known."),
    }),
  )
  .describe('Every listener for clients, also `client` and `external`.');

export type DeclaredListener = z.output<typeof listenerSchema>;
export type Expose = z.output<typeof exposeSchema>;
