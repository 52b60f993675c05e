// `spec.config` in CEL, from the tables that the brokers go by. It may let a rare fault through, which the operator
// then reports, and it never refuses what the operator takes.
import { EXPLANATIONS, type Explanations, otherSpellings, type SettingNoun } from '../../broker/settings/key-hints.ts';
import type { Settings } from '../../broker/settings/setting.ts';
import { DURATION, isSizeKey, SIZE, TIME_UNITS, timeUnitOf, unitHint } from '../../broker/settings/units.ts';
import { SETTING_TYPE_REMEDY } from '../../crds/remedies.ts';
import { celDouble, celList, celMap, celQuoted, celText } from './cel.ts';

/** Of two settings, one must be at least `factor` times the other, plus `margin`. */
export interface Order {
  readonly low: string;
  readonly high: string;
  readonly factor?: number;
  readonly margin?: number;
  /** Stands between the two keys. */
  readonly words: string;
}

export interface SettingRules {
  readonly noun: SettingNoun;
  readonly settings: Settings;
  readonly reserved: Explanations;
  readonly orders: readonly Order[];
}

const PREFIXED_UNITS = [...'kKMGTP'].flatMap((prefix): [string, number][] => {
  const power = 'KMGTP'.indexOf(prefix.toUpperCase()) + 1;
  return ['', 'B', 'i', 'iB'].map((end) => [prefix + end, (end.startsWith('i') ? 1024 : 1000) ** power]);
});
const SIZE_UNITS = [...PREFIXED_UNITS, ['B', 1] as const];

/** The policy's variables, in order. Those that others use are `badKeys`, `badOrders` and the tables of `settingMessage`. */
export function settingVariables(rules: SettingRules): Record<string, string> {
  return {
    ...tables(rules),
    config: 'variables.specs[0].?config.orValue({})',
    oldConfig: 'size(variables.specs) > 1 ? variables.specs[1].?config.orValue({}) : {}',
    changed: `variables.config.filter(key, variables.config[key] != null &&
  !(key in variables.oldConfig && variables.oldConfig[key] == variables.config[key]))`,
    texts: `variables.config.map(key, type(variables.config[key]) in [dyn(string), dyn(int), dyn(double), dyn(bool)],
  {"key": string(key), "text": string(variables.config[key]).trim()})`,
    amounts: `variables.texts.map(it, it.key in variables.ranges, {"key": dyn(it.key), "amounts": dyn(
  it.text.matches(${celText(String.raw`^[+-]?\d{1,40}(\.\d+)?([eE][+-]?\d{1,2})?$`)}) && !it.text.matches(${celText(String.raw`\.\d{3}$`)})
    ? [double(it.text)]
    : size(it.text) <= 64 && (it.key in variables.timeUnits
        ? it.text.matches(${celText(DURATION.source)})
        : it.key in variables.sizeKeys && it.text.matches(${celText(SIZE.source)}))
      ? [it.text.findAll("[0-9.]+[a-zA-Z]+").map(part, double(part.find("[0-9.]+")) * variables.units[part.find("[a-zA-Z]+")]).sum()
        / variables.timeUnits[?it.key].orValue(1.0)].map(x, it.key in variables.timeUnits || x > 1e15 ? x : double(int(x + 0.5)))
      : [])})`,
    // Floating point makes 1.1h a little more than a whole number. Above a billion it cannot tell.
    numbers: `variables.amounts.filter(it, it.amounts.exists(x,
  (x * x > 1e18 || [x - double(int(x + (x < 0.0 ? -0.5 : 0.5)))].all(rest, rest * rest < 1e-12)) &&
  variables.ranges[it.key].exists(range, x >= range[0] - 1e-6 && x <= range[1] + 1e-6)))`,
    goodKeys: `variables.numbers.map(it, string(it.key)) + variables.texts.map(it,
  it.key in variables.expected && !(it.key in variables.ranges) && it.text.matches(variables.patterns[?it.key].orValue(".")),
  string(it.key))`,
    badKeys: 'variables.changed.filter(key, !(key in variables.goodKeys))',
    badOrders: rules.orders.map((order) => orderFaults(rules.settings, order)).join(' +\n'),
  };
}

function tables({ noun, settings, reserved }: SettingRules): Record<string, string> {
  const allowed = Object.entries(settings).filter(([key]) => !reserved.some(([pattern]) => pattern.test(key)));
  const numeric = allowed.filter(([, { type }]) => type.ranges !== undefined).map(([key]) => key);
  const table = (keys: readonly string[], celOf: (key: string) => string | undefined): string =>
    celMap(keys.flatMap((key) => [celOf(key)].flatMap((value) => (value ? [[key, value] as const] : []))));
  const keys = allowed.map(([key]) => key);
  const pairs = (explanations: Explanations): string =>
    `[\n${explanations.map(([pattern, sentence]) => `  ${celList([pattern.source, sentence])}`).join(',\n')}\n]`;
  const timeUnit = (key: string): string | undefined => timeUnitOf(key)?.toFixed(1);
  return {
    expected: table(keys, (key) => celText(`${settings[key]?.type.expected}.${unitHint(key)}`)),
    ranges: table(numeric, (key) => `[${settings[key]?.type.ranges?.map((range) => `[${range.map(celDouble)}]`)}]`),
    patterns: table(keys, (key) => settings[key]?.type.pattern && celText(`^(${settings[key].type.pattern})$`)),
    timeUnits: table(numeric, timeUnit),
    sizeKeys: celList(numeric.filter(isSizeKey)),
    units: `{${[...Object.entries(TIME_UNITS), ...SIZE_UNITS].map(([unit, factor]) => `"${unit}": ${celDouble(factor)}`).join(', ')}}`,
    spellings: celMap(
      [...otherSpellings(settings, noun)].flatMap(([from, to]) =>
        keys.includes(to) ? [[from, celText(to)] as const] : [],
      ),
    ),
    explanations: pairs([
      ...reserved.map(([pattern, why]) => [pattern, `${why}.`] as const),
      ...EXPLANATIONS[noun].map(([pattern, sentence]) => [pattern, `there is no such ${noun}. ${sentence}`] as const),
    ]),
  };
}

function orderFaults(settings: Settings, { low, high, factor = 1, margin = 0, words }: Order): string {
  const amount = (key: string): string =>
    `(variables.numbers.map(it, it.key == ${celText(key)}, double(it.amounts[0])) + [${celDouble(Number(settings[key]?.default))}])[0]`;
  const message = `spec.config: ${high} must be ${words} ${low}. Their defaults are ${settings[high]?.default} and ${settings[low]?.default}.`;
  return `(${celList([low, high])}.exists(key, key in variables.changed) &&
  ${amount(high)} + 1e-6 <
  ${amount(low)} * ${celDouble(factor)} + ${celDouble(margin)}
  ? [${celText(message)}] : [])`;
}

/** What is wrong with the setting `key`, which is one of `badKeys`. */
export function settingMessage(noun: SettingNoun): string {
  // With a unit, a number of hours is right for a key that counts milliseconds.
  const unit =
    '(!text.matches("^[0-9]+$") ? "" : {"hours": "h", "minutes": "m", "seconds": "s"}[?name.find("[a-z]*$")].orValue(""))';
  // CEL has no edit distance, so the nearest is the name that shares the greatest part of its pairs of letters.
  const nearest = `[name.findAll("..") + ("-" + name).findAll("..")].map(pairs,
            [variables.expected.map(each, each)].map(names,
              [names.map(each, double(size(pairs.filter(pair, ("-" + each).contains(pair)))) / double(size(each) + size(name)))].map(scores,
                names[scores.indexOf(scores.max())])[0])[0])[0]`;
  return `"spec.config[" + ${celQuoted('key')} + "]" + (
  !variables.texts.exists(it, it.key == key) ? ${celText(`: ${SETTING_TYPE_REMEDY}.`)} :
  [string(variables.config[key])].map(text, " is " + ${celQuoted('text')} + ": " + (
    key in variables.expected ? "expected " + variables.expected[key] :
    [key.lowerAscii().replace("_", ".").replace("-", ".").find("^.{0,60}")].map(name,
      name in variables.spellings
        ? "there is no such ${noun}. Write " + variables.spellings[name] +
          (text.matches("^[a-zA-Z0-9,.-]{1,40}$") ? ": " + text + ${unit} : "") + "."
        : variables.explanations.exists(it, name.matches(it[0]))
          ? variables.explanations.filter(it, name.matches(it[0]))[0][1]
          : "there is no such ${noun}. The nearest valid name is " + ${nearest} + ".")[0]))[0])`;
}
