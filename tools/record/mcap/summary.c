// SPDX-License-Identifier: MIT

#include "span.h"
#include "summary.h"

struct footer {
	struct mcap_record_head record;
	uint64_t summary_start;
	uint64_t offsets_start;
	uint32_t crc;
} __attribute__((packed));

/* Returns the size of the record at @offset, or 0 if it is no definition that ends by @end. */
static size_t load_definition(struct mcap_file *file, uint64_t offset, uint64_t end)
{
	struct mcap_span span = { offset };
	struct mcap_record_head head;
	struct mcap_loaded loaded;
	bool is_sound;

	if (!mcap_file_read(file, offset, &head, sizeof(head)) ||
	    (head.op != MCAP_SCHEMA && head.op != MCAP_CHANNEL) ||
	    le64toh(head.len) > MCAP_CHUNK_MAX)
		return 0;
	span.len = sizeof(head) + le64toh(head.len);
	if (offset + span.len > end)
		return 0;
	is_sound = mcap_span_load(file, &span, &loaded);
	mcap_loaded_release(&loaded);
	return is_sound ? span.len : 0;
}

void mcap_summary_load(struct mcap_file *file)
{
	uint64_t end = file->size - MCAP_MAGIC_SIZE - MCAP_FOOTER_SIZE, offset;
	struct footer footer;
	uint32_t crc;
	size_t size;

	if (!mcap_file_read(file, end, &footer, sizeof(footer)))
		return;
	offset = le64toh(footer.summary_start);
	if (!offset || offset > end ||
	    !mcap_file_sum(file, offset, end + offsetof(struct footer, crc), &crc) ||
	    crc != le32toh(footer.crc))
		return;
	while ((size = load_definition(file, offset, end)))
		offset += size;
}
