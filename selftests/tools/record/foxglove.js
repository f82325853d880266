// SPDX-License-Identifier: MIT
// usage: node foxglove.js read|write
// Reads or writes MCAP files with Foxglove's libraries. Its input is a JSON array of the files.
"use strict";

const assert = require("node:assert");
const { execFileSync } = require("node:child_process");
const { readFileSync, writeFileSync } = require("node:fs");
const { crc32 } = require("@foxglove/crc");
const { parse } = require("@foxglove/rosmsg");
const { MessageReader, MessageWriter } = require("@foxglove/rosmsg2-serialization");
const zstd = require("@foxglove/wasm-zstd");
const { McapIndexedReader, McapStreamReader, McapWriter, TempBuffer } = require("@mcap/core");

const utf8 = new TextDecoder("utf-8", { fatal: true });

// JSON.stringify() would refuse a BigInt, and lose -0 and what is not finite.
function toJson(value) {
  if (value instanceof Map)
    return toJson(Object.fromEntries(value));
  if (Array.isArray(value) || ArrayBuffer.isView(value))
    return `[${Array.from(value, toJson)}]`;
  if (typeof value === "object")
    return `{${Object.entries(value).map(([name, item]) => `"${name}":${toJson(item)}`)}}`;
  if (typeof value === "string")
    return JSON.stringify(value);
  return Object.is(value, -0) ? "-0.0" : String(value);
}

const decompressHandlers = { zstd: (data, size) => zstd.decompress(data, Number(size)) };

// The readers compare a checksum only if it is not 0.
function readAsStream(bytes) {
  const reader = new McapStreamReader({ decompressHandlers, validateCrcs: true,
                                        includeChunks: true });
  const records = [];

  reader.append(bytes);
  for (let record; (record = reader.nextRecord());)
    records.push(record);
  assert(reader.done() && !reader.bytesRemaining());
  for (const [type, crc] of [["Chunk", "uncompressedCrc"], ["DataEnd", "dataSectionCrc"],
                             ["Footer", "summaryCrc"]])
    assert(records.filter((record) => record.type === type).every((record) => record[crc]), crc);
  return records;
}

// Neither reader compares this one.
function checkDataSection(bytes, records) {
  const DATA_END_SIZE = 13;
  const end = Number(records.at(-1).summaryStart) - DATA_END_SIZE;

  assert.equal(records.find((record) => record.type === "DataEnd").dataSectionCrc,
               crc32(bytes.subarray(0, end)));
}

function decode(reader, { channelId, sequence, logTime, publishTime, data }) {
  const { topic, schemaId, messageEncoding, metadata } = reader.channelsById.get(channelId);
  const schema = reader.schemasById.get(schemaId);
  const decoder = new MessageReader(parse(utf8.decode(schema.data), { ros2: true }));
  // In a copy, a read past the message's end fails.
  const fields = decoder.readMessage(Uint8Array.from(data));

  assert.deepEqual([schema.encoding, messageEncoding], ["ros2msg", "cdr"]);
  assert.equal(decoder.lastReadByteLength(), data.length, `${topic} has bytes left over`);
  return { topic, type: schema.name, metadata, sequence, logTime, publishTime, fields };
}

async function readAll(reader, options) {
  const messages = [];

  for await (const message of reader.readMessages({ validateCrcs: true, ...options }))
    messages.push(decode(reader, message));
  return messages;
}

// Prints a line with the file's messages, which must be the same however they are found.
async function read(path) {
  const bytes = Uint8Array.from(readFileSync(path));
  const reader = await McapIndexedReader.Initialize({ readable: new TempBuffer(bytes),
                                                      decompressHandlers });
  const records = readAsStream(bytes);
  const streamed = records.filter((record) => record.type === "Message");
  const messages = await readAll(reader);
  const { statistics } = reader;

  checkDataSection(bytes, records);
  streamed.sort((a, b) => Number(a.logTime - b.logTime));
  assert.deepStrictEqual(streamed.map((message) => decode(reader, message)), messages);
  for (const topic of new Set(messages.map((message) => message.topic)))
    assert.deepStrictEqual(await readAll(reader, { topics: [topic] }),
                           messages.filter((message) => message.topic === topic));
  for (const id of reader.channelsById.keys())
    assert.equal(statistics.channelMessageCounts.get(id),
                 streamed.filter((message) => message.channelId === id).length);
  assert.deepEqual(
    [reader.header.profile, statistics.messageCount, statistics.messageStartTime,
     statistics.messageEndTime, statistics.chunkCount, statistics.channelCount],
    ["ros2", messages.length, messages[0]?.logTime ?? 0, messages.at(-1)?.logTime ?? 0,
     reader.chunkIndexes.length, reader.channelsById.size]);
  console.log(toJson(messages));
}

const compressors = {
  zstd: (data) => zstd.compress(data),
  lz4: (input) => execFileSync("lz4", ["-c"], { input, maxBuffer: Infinity }),
};

async function addChannel(writer, { topic, encoding = "cdr", type, text, language = "ros2msg" }) {
  const schemaId = type ?
    await writer.registerSchema({ name: type, encoding: language, data: Buffer.from(text) }) : 0;

  return writer.registerChannel({ topic, schemaId, messageEncoding: encoding,
                                  metadata: new Map() });
}

async function addExtras(writer) {
  await writer.addAttachment({ name: "map.png", mediaType: "image/png", logTime: 0n,
                               createTime: 0n, data: Buffer.alloc(100, 5) });
  await writer.addMetadata({ name: "robot", metadata: new Map([["serial", "7"]]) });
}

// A message is its channel's index, its time in ms, and either its fields or its bytes in hex.
async function write({ path, channels, messages, compression, extras, ...options }) {
  const writable = new TempBuffer();
  const compressChunk = compression &&
    ((data) => ({ compression, compressedData: compressors[compression](data) }));
  const writer = new McapWriter({ writable, compressChunk, ...options });
  const ids = [];

  await writer.start({ profile: "ros2", library: "test" });
  for (const channel of channels)
    ids.push(await addChannel(writer, channel));
  for (const [sequence, [index, time, value]] of messages.entries()) {
    const logTime = BigInt(1700000000000 + time) * 1000000n;
    const data = typeof value === "string" ? Buffer.from(value, "hex") :
      new MessageWriter(parse(channels[index].text, { ros2: true })).writeMessage(value);

    await writer.addMessage({ channelId: ids[index], sequence, logTime, publishTime: logTime,
                              data });
    if (extras && sequence === 1)
      await addExtras(writer);
  }
  await writer.end();
  writeFileSync(path, writable.get());
}

zstd.isLoaded.then(async () => {
  for (const file of JSON.parse(readFileSync(0, "utf8")))
    await { read, write }[process.argv[2]](file);
});
