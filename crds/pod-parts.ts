// The parts of a Pod, as Kubernetes has them. With their fields in the definition, the API server refuses a misspelt one
// as the Cluster is applied. They have no descriptions, and what is rare and deep is left open, to keep that small.
import { z } from 'zod';
import { ANY_JSON, textMapSchema } from './kind.ts';

/** Judged by the API server when it is given the StatefulSet. A definition would prune below `additionalProperties`. */
export const kubernetesObject = z.looseObject({}).meta({ ...ANY_JSON, additionalProperties: false });

const [text, flag, count] = [z.string(), z.boolean(), z.int().min(0)];
const name = z.string().min(1);
const texts = z.array(text);
const port = z.int().min(1).max(65_535);
const portOrName = z.union([z.int(), text]).meta({ 'x-kubernetes-int-or-string': true });

const QUANTITY = /^([0-9]+(\.[0-9]*)?|\.[0-9]+)([numkMGTPE]|[KMGTPE]i|[eE][-+]?[0-9]+)?$/;
const quantity = z
  .union([count, text.regex(QUANTITY, 'use a quantity such as 500m, 2 or 1Gi')])
  .meta({ 'x-kubernetes-int-or-string': true, pattern: QUANTITY.source });

type Fields = z.core.$ZodLooseShape;
type Optional<Shape extends Fields> = { [Key in keyof Shape]: z.ZodOptional<Shape[Key]> };

function fields<Others extends Fields, Required extends Fields = Record<never, never>>(
  optional: Others,
  required?: Required,
): z.ZodObject<Required & Optional<Others>, z.core.$strict> {
  return z.strictObject({ ...required, ...z.object(optional).partial().shape } as Required & Optional<Others>);
}

/** A list in which no two items have the same `key`. */
export function listBy<Key extends string, Item extends z.ZodType<Record<Key, unknown>>>(
  key: Key,
  item: Item,
): z.ZodArray<Item> {
  return z
    .array(item)
    .superRefine((items, context) => {
      const keys = items.map((each) => each[key]);
      for (const [at, input] of keys.entries()) {
        const message = `Duplicate value; each item needs a ${key} of its own`;
        if (keys.indexOf(input) < at) context.addIssue({ code: 'custom', path: [at, key], input, message });
      }
    })
    .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': [key] });
}

const keyReference = fields({ optional: flag }, { name, key: name });
const reference = fields({ optional: flag }, { name });

export const variablesSchema = listBy(
  'name',
  fields(
    {
      value: text,
      valueFrom: fields({
        secretKeyRef: keyReference,
        configMapKeyRef: keyReference,
        fieldRef: fields({ apiVersion: text }, { fieldPath: name }),
        resourceFieldRef: fields({ containerName: text, divisor: quantity }, { resource: name }),
        fileKeyRef: kubernetesObject,
      }),
    },
    { name },
  ),
);

export const mountsSchema = listBy(
  'mountPath',
  fields(
    { readOnly: flag, recursiveReadOnly: text, subPath: text, subPathExpr: text, mountPropagation: text },
    { name, mountPath: name },
  ),
);

const files = {
  items: z.array(fields({ mode: count }, { key: name, path: name })),
  defaultMode: count,
  optional: flag,
};

export const volumeSchema = fields(
  {
    configMap: fields(files, { name }),
    secret: fields(files, { secretName: name }),
    emptyDir: fields({ medium: text, sizeLimit: quantity }),
    persistentVolumeClaim: fields({ readOnly: flag }, { claimName: name }),
    hostPath: fields({ type: text }, { path: name }),
    nfs: fields({ readOnly: flag }, { server: name, path: name }),
    image: fields({ pullPolicy: text }, { reference: name }),
    csi: fields(
      { readOnly: flag, fsType: text, volumeAttributes: textMapSchema, nodePublishSecretRef: fields({}, { name }) },
      { driver: name },
    ),
    projected: fields({ defaultMode: count }, { sources: z.array(kubernetesObject) }),
    downwardAPI: fields({ defaultMode: count, items: z.array(kubernetesObject) }),
    ephemeral: fields({}, { volumeClaimTemplate: kubernetesObject }),
  },
  { name },
);

const profile = fields({ localhostProfile: text }, { type: z.enum(['RuntimeDefault', 'Localhost', 'Unconfined']) });
const identity = {
  runAsUser: count,
  runAsGroup: count,
  runAsNonRoot: flag,
  seccompProfile: profile,
  appArmorProfile: profile,
  seLinuxOptions: fields({ user: text, role: text, type: text, level: text }),
};

export const podSecuritySchema = fields({
  ...identity,
  fsGroup: count,
  fsGroupChangePolicy: z.enum(['OnRootMismatch', 'Always']),
  supplementalGroups: z.array(count),
  supplementalGroupsPolicy: text,
  seLinuxChangePolicy: text,
  sysctls: z.array(fields({}, { name, value: text })),
});

export const containerSecuritySchema = fields({
  ...identity,
  allowPrivilegeEscalation: flag,
  privileged: flag,
  readOnlyRootFilesystem: flag,
  capabilities: fields({ add: texts, drop: texts }),
  procMount: text,
});

const actions = {
  exec: fields({}, { command: texts }),
  httpGet: fields(
    { path: text, host: text, scheme: text, httpHeaders: z.array(fields({}, { name, value: text })) },
    { port: portOrName },
  ),
  tcpSocket: fields({ host: text }, { port: portOrName }),
};
const hook = fields({ ...actions, sleep: fields({}, { seconds: count }) });
const probe = fields({
  ...actions,
  grpc: fields({ service: text }, { port }),
  initialDelaySeconds: count,
  periodSeconds: count,
  timeoutSeconds: count,
  successThreshold: count,
  failureThreshold: count,
  terminationGracePeriodSeconds: count,
});

export const containerSchema = fields(
  {
    imagePullPolicy: z.enum(['Always', 'IfNotPresent', 'Never']),
    command: texts,
    args: texts,
    workingDir: text,
    env: variablesSchema,
    envFrom: z.array(fields({ prefix: text, configMapRef: reference, secretRef: reference })),
    ports: z.array(
      fields({ name, protocol: z.enum(['TCP', 'UDP', 'SCTP']), hostPort: port, hostIP: text }, { containerPort: port }),
    ),
    resources: fields({
      requests: z.record(text, quantity),
      limits: z.record(text, quantity),
    }),
    volumeMounts: mountsSchema,
    volumeDevices: z.array(fields({}, { name, devicePath: name })),
    securityContext: containerSecuritySchema,
    startupProbe: probe,
    livenessProbe: probe,
    readinessProbe: probe,
    lifecycle: fields({ postStart: hook, preStop: hook, stopSignal: text }),
    restartPolicy: text,
    resizePolicy: z.array(kubernetesObject),
    terminationMessagePath: text,
    terminationMessagePolicy: text,
    stdin: flag,
    stdinOnce: flag,
    tty: flag,
  },
  { name, image: text.regex(/^\S+$/, "use an image's name, such as busybox:1.37") },
);
