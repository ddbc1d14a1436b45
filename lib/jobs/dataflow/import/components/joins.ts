import { quote } from "../../../../base/problems.ts";
import { ident } from "../../../../records/records.ts";
import type { Stream } from "../builder.ts";
import { listOf } from "../component.ts";
import type { Component, Converter } from "../component.ts";
import type { Port, Typed } from "../ctl/expression.ts";
import { columnsOf, transformOf } from "../ctl/transform.ts";
import { fieldNamed, isWhole } from "../metadata.ts";
import type { Structure } from "../metadata.ts";
import { undecided } from "../remarks.ts";
import { transformCode } from "./reformat.ts";
import { keyOf } from "./routing.ts";

// Clover joins a master, on port 0, with one or more slaves, and builds each result with a transformation.

type Kind = "inner" | "left" | "full";

/** For each slave, the master's fields and its own. */
type Keys = { key: string[]; rightKey: string[] }[];

/** A JOIN drops the key of port 1 and renames what both sides have. No field of Clover's has a name like this. */
const alias = (port: number, name: string): string => `in${port}.${name}`;

const namesIn = (text: string | undefined, structure: Structure): string[] =>
  keyOf(text, structure).map(({ name }) => name);

/** The part of `joinKey` for each of the ports. One that is missing is the same as the first. */
function partsOf(component: Component, count: number): string[] {
  const parts = (component.text("joinKey") ?? undecided("It has no joinKey. Write a JOIN with a `key`.")).split("#");
  return Array.from({ length: count }, (_, i) => (listOf(parts[i]).length > 0 ? parts[i] : parts[0]) as string);
}

/** `$id=$customer;$day=$day#$id=$owner` */
export const hashJoin: Converter = (component) => {
  component.ignore("hashTableSize");
  component.ignoreAt({ ignoreCase: "false" });
  const override = component.text("slaveOverrideKey");
  const keys = partsOf(component, Math.max(1, component.inputs.length - 1)).map((part, i) => {
    const pairs = listOf(part).map((pair) => pair.split("=").map((side) => side.trim()));
    if (pairs.some(([left]) => !left)) component.refuse("joinKey");
    return {
      key: namesIn(pairs.map(([left]) => left).join(";"), component.structureIn()),
      rightKey: namesIn(
        override ?? pairs.map(([left, right]) => right || left).join(";"),
        component.structureIn(i + 1),
      ),
    };
  });
  return join(component, keys, kindOf(component), component.flag("slaveDuplicates") ? undefined : "first");
};

/** `$id(a);$day(a)#$customer(a);$day(a)` */
export const mergeJoin: Converter = (component) => {
  component.ignore("ascendingInputs");
  const override = component.text("slaveOverrideKey");
  const [master, ...slaves] = partsOf(component, Math.max(2, component.inputs.length));
  const key = namesIn(master, component.structureIn());
  const keys = slaves.map((part, i) => ({ key, rightKey: namesIn(override ?? part, component.structureIn(i + 1)) }));
  const kind = kindOf(component);
  if (kind === "full")
    component.decide(
      "Clover gives the records that only port 1 has in the order of the key, and Stepyard gives them last. Add a SORT if the order matters.",
    );
  return join(component, keys, kind, component.flag("slaveDuplicates") === false ? "last" : undefined);
};

function kindOf(component: Component): Kind {
  const [isLeft, isFull] = [component.flag("leftOuterJoin"), component.flag("fullOuterJoin")];
  // A merge join lets the second overrule the first, and so is an inner one.
  if (isLeft && isFull === false && !component.text("joinType")) component.refuse("fullOuterJoin");
  return (
    component.choice<Kind>("joinType", { inner: "inner", leftouter: "left", fullouter: "full" }) ??
    (isFull ? "full" : isLeft ? "left" : "inner")
  );
}

function checkKeys(component: Component, keys: Keys): void {
  for (const [i, { key, rightKey }] of keys.entries()) {
    if (key.length === 0 || key.length !== rightKey.length || new Set(key).size < key.length)
      component.refuse("joinKey");
    for (const [j, name] of key.entries()) {
      const [a, b] = [
        fieldNamed(component.structureIn(), name),
        fieldNamed(component.structureIn(i + 1), rightKey[j] as string),
      ];
      if (a.kind !== b.kind && !(isWhole(a) && isWhole(b)))
        undecided(
          `The keys ${quote(a.name)} and ${quote(b.name)} have different types. Give them one, and import again.`,
        );
    }
  }
}

/** `keep` is the one record of a slave that counts for each key, if not all do. */
function join(component: Component, keys: Keys, kind: Kind, keep?: "first" | "last"): Stream[] {
  checkKeys(component, keys);
  const hasUnmatched = component.ports.includes(1);
  if ((keys.length > 1 && (kind === "full" || hasUnmatched)) || (hasUnmatched && kind !== "inner"))
    undecided(
      "A full join of three inputs, or this use of output port 1, has no counterpart. Write it as an SQL node.",
    );

  const used = component.inputs.map(() => new Set<string>());
  const inputs = used.map((names, port): Port => {
    const isAliased = port > 0 || kind === "full";
    return {
      structure: component.structureIn(port),
      mayBeAbsent: isAliased && kind !== "inner",
      column: (name) => (isAliased ? (names.add(name), ident(alias(port, name))) : ident(name)),
    };
  });
  const structure = component.structureOut();
  const columns = columnsOf(structure, assignedBy(component, inputs, structure));
  const matched = hasUnmatched && `${inputs[1]?.column(keys[0]?.rightKey[0] ?? "")} IS NOT NULL`;

  const side = (port: number, records: Stream, key: readonly string[]): Stream =>
    component.select(`port${port}`, records, [
      ...[...new Set(key)].map((name) => [name, ident(name)] as const),
      ...[...(used[port] ?? [])].map((name) => [alias(port, name), ident(name)] as const),
    ]);
  let joined = kind === "full" ? side(0, component.input(), keys[0]?.key ?? []) : component.input();
  for (const [i, { key, rightKey }] of keys.entries()) {
    const slave = component.input(i + 1);
    const single = keep
      ? component.extra(keep, "DEDUP", { by: rightKey, keep, equalNulls: kind === "full" ? false : undefined }, slave)
      : slave;
    const sides = [joined, side(i + 1, single, rightKey)];
    const settings = { key, rightKey, kind: matched ? "left" : kind };
    joined = i === 0 ? component.main("JOIN", settings, ...sides) : component.extra("join", "JOIN", settings, ...sides);
  }
  if (!matched) return [{ ...component.select("fields", joined, columns), structure }];
  const split = component.extra("matched", "FILTER", { where: matched }, joined);
  const master = component.structureIn();
  const unmatched = component.select(
    "unmatched",
    { ...split, port: 1 },
    master.fields.map(({ name }) => [name, ident(name)]),
  );
  return [
    { ...component.select("fields", split, columns), structure },
    { ...unmatched, structure: master },
  ];
}

/** With no transformation, each field comes from the first port that has one of its name. */
function assignedBy(
  component: Component,
  inputs: readonly Port[],
  structure: Structure,
): Map<string, Typed> | undefined {
  const code = transformCode(component);
  if (code === undefined)
    return new Map(
      structure.fields.map(({ name }) => {
        const port = inputs.find((each) => each.structure?.fields.some((field) => field.name === name));
        if (!port?.structure)
          return undecided(
            `It has no transformation, and no input has the field ${quote(name)}. Write a JOIN and a MAP.`,
          );
        return [name, { ...fieldNamed(port.structure, name), sql: port.column(name) }];
      }),
    );
  const { assigned, port = 0 } = transformOf(
    code,
    "transform",
    { inputs, outputs: new Map([[0, structure]]) },
    component.context,
  );
  return port === 0 ? assigned.get(0) : undecided(`Its transformation returns ${port}. Write a JOIN and a MAP.`);
}
