import { expect, test } from "vitest";
import { parseKeepingDigits } from "../../lib/base/json-text.ts";

test.for(["9007199254740993", "-12345678901234567.89", "90071992547409.9301", "1000000000000000000000000"])(
  "%s, which a float would change, becomes text",
  (number) => expect(parseKeepingDigits(`[${number}]`)).toEqual([number]),
);

test.for(["9007199254740992", "1234567890123.4500", "1700000000000.1233", "33.3333333333333333", "123456789012.0e30"])(
  "%s stays a number",
  (number) => expect(parseKeepingDigits(`[${number}]`)).toEqual([Number(number)]),
);
