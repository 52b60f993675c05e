// The ValidatingAdmissionPolicies that refuse a faulty resource as it is applied. The API server runs them itself, so
// they need no operator. A definition's own rules cannot do this: they do not see values that have no one type, as
// those of `spec.config`. An update is refused only for a fault that it brings, so whatever is stored can still be
// labelled, mended in steps and deleted.
import { stringify } from 'yaml';
import { ALL_BROKER_SETTINGS } from '../../broker/settings/broker-settings.ts';
import { ALL_TOPIC_SETTINGS } from '../../broker/settings/topic-settings.ts';
import { CLUSTER_KIND } from '../../crds/cluster.ts';
import { withChartMetadata } from '../../crds/definitions.ts';
import { GROUP, type KindDefinition, VERSION } from '../../crds/kind.ts';
import { TOPIC_KIND } from '../../crds/topic.ts';
import { USER_KIND } from '../../crds/user.ts';
import { RESERVED_KEYS } from '../broker-settings.ts';
import { celQuoted, celText } from './cel.ts';
import { ITEMS, KEYS, type Rule, VALUES } from './rule.ts';
import { RULES } from './rules.ts';
import { type SettingRules, settingMessage, settingVariables } from './settings.ts';

interface Policy {
  readonly definition: KindDefinition;
  readonly rules: readonly Rule[];
  readonly settings?: SettingRules;
  /** A list of messages, about what only an update can do wrong. */
  readonly badChanges?: string;
}

/** While a Topic is paused, its topic may be deleted and its status stays, so the status proves nothing. */
const LOST_PARTITIONS = `size(variables.specs) > 1 && !variables.specs.exists(spec, spec.?paused.orValue(false)) &&
  has(variables.specs[0].partitions) && variables.specs[0].partitions != variables.specs[1].?partitions.orValue(0) &&
  variables.specs[0].cluster == variables.specs[1].cluster &&
  variables.specs[0].partitions < dyn(oldObject).?status.?partitions.orValue(0)
? ["spec.partitions is " + string(variables.specs[0].partitions) + ": a topic cannot lose partitions; set it to " +
  string(dyn(oldObject).status.partitions) + " or more."]
: []`;

const POLICIES: readonly Policy[] = [
  {
    definition: CLUSTER_KIND,
    rules: RULES.Cluster,
    settings: {
      noun: 'broker setting',
      settings: ALL_BROKER_SETTINGS,
      reserved: RESERVED_KEYS,
      orders: [
        { low: 'broker.heartbeat.interval.ms', high: 'broker.session.timeout.ms', factor: 2, words: 'at least twice' },
        {
          low: 'group.consumer.heartbeat.interval.ms',
          high: 'group.consumer.session.timeout.ms',
          margin: 1,
          words: 'more than',
        },
        { low: 'group.min.session.timeout.ms', high: 'group.max.session.timeout.ms', words: 'at least' },
      ],
    },
  },
  {
    definition: TOPIC_KIND,
    rules: RULES.Topic,
    settings: {
      noun: 'topic setting',
      settings: ALL_TOPIC_SETTINGS,
      reserved: [],
      orders: [{ low: 'min.compaction.lag.ms', high: 'max.compaction.lag.ms', words: 'at least' }],
    },
    badChanges: LOST_PARTITIONS,
  },
  { definition: USER_KIND, rules: RULES.User },
];

/** The API server takes a message of at most 5 KiB, and the search for a nearest name is costly. */
const MAX_FAULTS_SHOWN = 5;

/** The text of the chart's file. */
export function policiesYaml(): string {
  const documents = POLICIES.flatMap(objectsOf).map((each) =>
    withChartMetadata(stringify(each, { lineWidth: 0, version: '1.1' }), '"tidemark.metadata" (list .)'),
  );
  return `# Generated from apply/admission/ by \`npx vitest run test/unit/crds --update\`.\n${documents.join('---\n')}`;
}

function objectsOf({ definition, rules, settings, badChanges = '[]' }: Policy): object[] {
  const apiVersion = 'admissionregistration.k8s.io/v1';
  const name = `tidemark-${definition.plural}`;
  const ofRules = rules.filter(({ cel }) => cel !== undefined).map(ruleFaults);
  const variables = {
    specs: 'oldObject == null ? [dyn(object).spec] : [dyn(object).spec, dyn(oldObject).spec]',
    ...(settings && settingVariables(settings)),
    broken: `variables.specs.map(spec,\n  ${ofRules.join(' +\n  ')})`,
    badChanges,
    faults: `variables.broken[0].filter(fault, size(variables.broken) == 1 || !(fault in variables.broken[1])) +
  variables.badChanges${settings ? ' + variables.badOrders' : ''}`,
  };
  const [count, messages] = settings
    ? [
        'size(variables.badKeys) + size(variables.faults)',
        `${first('variables.badKeys')}.map(key, ${settingMessage(settings.noun)}) +\n${first('variables.faults')}`,
      ]
    : ['size(variables.faults)', first('variables.faults')];
  const validation = {
    expression: `${count} == 0`,
    message: `The ${definition.kind} is not valid. "tidemark check -f" tells why.`,
    messageExpression: `[${messages}].map(shown, shown.join(" ") +
  (${count} > size(shown) ? ${celText(' "tidemark check -f" lists the rest.')} : ""))[0]`,
  };
  const resources = { apiGroups: [GROUP], apiVersions: [VERSION], resources: [definition.plural] };
  const spec = {
    // What is too large to judge within the API server's budget is left to the operator.
    failurePolicy: 'Ignore',
    matchConstraints: { resourceRules: [{ ...resources, operations: ['CREATE', 'UPDATE'] }] },
    matchConditions: [{ name: 'new-spec', expression: 'oldObject == null || dyn(object).spec != dyn(oldObject).spec' }],
    variables: Object.entries(variables).map(([variable, expression]) => ({ name: variable, expression })),
    validations: [validation],
  };
  return [
    { apiVersion, kind: 'ValidatingAdmissionPolicy', metadata: { name }, spec },
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata: { name },
      spec: { policyName: name, validationActions: ['Deny'] },
    },
  ];
}

function first(list: string): string {
  return `[${[...Array(MAX_FAULTS_SHOWN).keys()].join(', ')}].map(at, at < size(${list}), ${list}[at])`;
}

/** The messages about `spec`. None has an index, so that a fault which only moves in its list is not a new one. */
function ruleFaults({ at, cel, remedy, isNamed }: Rule): string {
  const steps = at.split('.');
  const last = steps.at(-1) ?? '';
  const isWhole = [ITEMS, KEYS, VALUES].includes(last);
  const start = `spec.${(isWhole ? steps.slice(0, -1) : steps).join('.').replaceAll(`.${ITEMS}`, ITEMS)}`;
  const shown = isNamed
    ? `" has " + ${celQuoted('it.name')}`
    : `(type(it) in [dyn(string), dyn(int)] ? ${celText(isWhole ? ' has ' : ' is ')} + ${celQuoted('string(it)')} : "")`;
  const message = `${celText(start)} + ${shown} + ${celText(`: ${remedy}.`)}`;
  return messagesBelow('spec', steps, (subjects) => `dyn(${subjects})\n    .map(it, !(${cel}),\n      ${message})`);
}

/** `judge` makes a list of messages of a list of values. Lists cannot be flattened, so an item's messages become one. */
function messagesBelow(root: string, steps: readonly string[], judge: (subjects: string) => string): string {
  const fork = steps.findIndex((step) => [ITEMS, KEYS, VALUES].includes(step));
  const [above, [each, ...below]] = fork < 0 ? [steps, []] : [steps.slice(0, fork), steps.slice(fork)];
  const [maybe, sure] = [`${root}.?${above.join('.?')}`, `${root}.${above.join('.')}`];
  if (each === undefined) return judge(`${maybe}.hasValue() ? [${sure}] : []`);
  if (each === KEYS) return judge(`${maybe}.orValue({})`);
  if (each === VALUES) return judge(`${maybe}.orValue({}).map(key, ${sure}[key])`);
  const items = `${maybe}.orValue([])`;
  if (below.length === 0) return judge(items);
  if (below.length === 1) return judge(`${items}.map(item, has(item.${below[0]}), item.${below[0]})`);
  const item = `in${below.length}`;
  return `dyn(${items}).map(${item}, ${messagesBelow(item, below, judge)}).map(found, size(found) > 0, found.join(" "))`;
}
