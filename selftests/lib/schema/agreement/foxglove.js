// SPDX-License-Identifier: MIT
// Decodes with Foxglove's reader of ROS 2. Each line of input has the .msg text of a schema and
// some values in hex, and each line of output has their fields.
"use strict";

const { readFileSync } = require("node:fs");
const { parse } = require("@foxglove/rosmsg");
const { MessageReader } = require("@foxglove/rosmsg2-serialization");

const LITTLE_ENDIAN_CDR = "00010000";

// JSON.stringify() would refuse a BigInt, and lose -0 and what is not finite.
function toJson(value) {
  if (Array.isArray(value) || ArrayBuffer.isView(value))
    return `[${Array.from(value, toJson)}]`;
  if (typeof value === "object")
    return `{${Object.entries(value).map(([name, item]) => `"${name}":${toJson(item)}`)}}`;
  if (Object.is(value, -0))
    return "-0.0";
  return String(value);
}

function decode({ name, msg, values }) {
  try {
    const reader = new MessageReader(parse(msg, { ros2: true }));

    return values.map((hex) => {
      // A Buffer may be a part of a larger one, and a read past its end would then succeed.
      const bytes = Uint8Array.from(Buffer.from(LITTLE_ENDIAN_CDR + hex, "hex"));
      const fields = reader.readMessage(bytes);

      if (reader.lastReadByteLength() !== bytes.length)
        throw new Error(`it read ${reader.lastReadByteLength()} of ${bytes.length} bytes`);
      return fields;
    });
  } catch (error) {
    throw new Error(`${name}: ${error.message}\n${msg}`);
  }
}

for (const line of readFileSync(0, "utf8").trim().split("\n"))
  console.log(toJson(decode(JSON.parse(line))));
