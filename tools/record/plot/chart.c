// SPDX-License-Identifier: MIT

#include <math.h>
#include <string.h>

#include "cli/alloc.h"
#include "chart.h"
#include "numbers.h"

struct match {
	struct chart *chart;
	struct operand *operand;
};

void chart_release(struct chart *chart)
{
	for (size_t i = 0; i < SERIES_MAX; i++) {
		free(chart->operands[i].problem);
		free(chart->sources[i].name);
		free(chart->sources[i].absence);
		free(chart->series[i].name);
		free(chart->series[i].unit);
		trace_release(&chart->series[i].trace);
	}
	free(chart->caption);
}

bool operand_names(const struct operand *operand, const char *device)
{
	const char *text = operand->text;
	size_t len = strlen(device);

	if (strncmp(text, device, len))
		return false;
	return !text[len] || (text[len] == '.' && !strchr(text + len, '/'));
}

struct source *chart_find_source(struct chart *chart, const char *device)
{
	for (size_t i = 0; i < chart->nr_sources; i++)
		if (!strcmp(chart->sources[i].name, device))
			return &chart->sources[i];
	return NULL;
}

void chart_set_source(struct chart *chart, struct operand *operand, const char *device)
{
	operand->source = chart_find_source(chart, device);
	if (operand->source)
		return;
	operand->source = &chart->sources[chart->nr_sources++];
	operand->source->name = must(strdup(device));
}

/* Returns NULL if there is no room for another. */
static struct series *find_or_add_series(struct chart *chart, const struct operand *operand,
					 const char *name, const char *unit)
{
	struct series *series = chart->series;

	for (; series < chart->series + chart->nr_series; series++)
		if (!strcmp(series->name, name) && !strcmp(series->unit, unit))
			return series;
	if (chart->nr_series == SERIES_MAX)
		return NULL;
	chart->nr_series++;
	*series = (struct series){ must(strdup(name)), must(strdup(unit)), operand };
	return series;
}

static bool take_number(const struct number *number, void *data)
{
	struct match *match = data;
	struct operand *operand = match->operand;
	char *name = format_text("%s%s%s", operand->source->name, *number->path ? "." : "",
				 number->path);
	struct series *series = find_or_add_series(match->chart, operand, name, number->unit);

	if (series) {
		series->type = number->type;
		series->offset = number->offset;
		series->present = true;
	} else {
		operand->problem =
			format_text("a plot has at most %d series, and %s is one too many; "
				    "name only the fields that you need",
				    SERIES_MAX, name);
	}
	free(name);
	return series;
}

static char *explain_no_field(const struct source *source, const char *field)
{
	char *list = numbers_list(source->schema), *text;

	if (*list && field)
		text = format_text("%s has no numeric field '%s'; it has %s", source->name, field,
				   list);
	else
		text = format_text("%s has no numeric fields; see 'emstar describe %s'",
				   source->name, source->name);
	free(list);
	return text;
}

static void match_operand(struct chart *chart, struct operand *operand, const char *type)
{
	const struct source *source = operand->source;
	const char *rest = operand->text + strlen(source->name), *field = *rest ? rest + 1 : NULL;
	struct match match = { chart, operand };

	free(operand->problem);
	operand->problem = NULL;
	if (source->schema) {
		if (!numbers_find(source->schema, field, take_number, &match))
			operand->problem = explain_no_field(source, field);
	} else if (*type && source->kind != EMSTAR_STATUS) {
		operand->problem = format_text("%s has binary data of the type %s, and no schema "
					       "that says where its numbers are",
					       source->name, type);
	} else if (field) {
		operand->problem = format_text("%s has no field '%s', since it has no schema; "
					       "to plot its text as a number, name only the device",
					       source->name, field);
	} else {
		take_number(&(struct number){ "", "" }, &match);
	}
	operand->matched |= !operand->problem;
}

void chart_describe(struct chart *chart, struct source *source, uint32_t kind, const char *type,
		    const struct emstar_schema *schema)
{
	source->kind = kind;
	source->schema = schema;
	for (size_t i = 0; i < chart->nr_series; i++)
		if (chart->series[i].operand->source == source)
			chart->series[i].present = false;
	for (size_t i = 0; i < chart->nr_operands; i++)
		if (chart->operands[i].source == source)
			match_operand(chart, &chart->operands[i], type);
}

const char *chart_get_problem(const struct chart *chart)
{
	for (size_t i = 0; i < chart->nr_operands; i++)
		if (chart->operands[i].problem && !chart->operands[i].matched)
			return chart->operands[i].problem;
	return NULL;
}

static void add_number(struct chart *chart, struct series *series, int64_t time, long double value)
{
	uint32_t kind = series->operand->source->kind;

	trace_make_room(&series->trace, chart->from);
	if (isfinite(value)) {
		trace_add(&series->trace, time, value,
			  kind == EMSTAR_STATUS || kind == EMSTAR_REQUEST);
	} else {
		series->not_finite += time >= chart->from;
		trace_break(&series->trace, time);
	}
}

void chart_add(struct chart *chart, struct source *source, int64_t time, const void *data,
	       size_t len)
{
	long double value = 0;

	if (source->schema ? len != source->schema->size : !number_parse(data, len, &value)) {
		uint64_t *count = source->schema ? &source->lost : &source->not_numbers;
		bool has_no_value = !len && source->kind == EMSTAR_STATUS;

		*count += !has_no_value && time >= chart->from;
		chart_break(chart, source, time);
		return;
	}
	for (size_t i = 0; i < chart->nr_series; i++) {
		struct series *series = &chart->series[i];

		if (series->operand->source != source || !series->present)
			continue;
		if (source->schema)
			value = number_read(series->type, (const char *)data + series->offset);
		add_number(chart, series, time, value);
	}
}

void chart_break(struct chart *chart, const struct source *source, int64_t time)
{
	for (size_t i = 0; i < chart->nr_series; i++) {
		if (chart->series[i].operand->source != source)
			continue;
		trace_make_room(&chart->series[i].trace, chart->from);
		trace_break(&chart->series[i].trace, time);
	}
}

void chart_lose(struct chart *chart, struct source *source, int64_t time, uint64_t count)
{
	if (!count)
		return;
	if (time >= chart->from)
		source->lost += count;
	chart_break(chart, source, time);
}
