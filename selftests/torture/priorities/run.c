// SPDX-License-Identifier: MIT
/* Chooses the steps, and goes on until each has had its effect at least once. */
#include "priorities.h"

struct thread threads[NR_PROCESSES * PER_PROCESS];
struct process processes[NR_PROCESSES];
struct device devices[NR_DEVICES];
struct request requests[NR_REQUESTS];

static struct choice {
	const char *name;
	bool (*take)(void);
	int weight;
	/* It counts only when it takes a lent priority back. */
	bool must_lower;
	long count;
} choices[] = {
	{ "send", step_send, 100 },
	{ "chain", step_send_chain, 10 },
	{ "receive", step_receive, 30 },
	{ "restore", step_restore, 200 },
	{ "keep", step_keep, 5 },
	{ "change", step_change_scheduling, 40 },
	{ "change while raised", step_change_while_raised, 40 },
	{ "thread exit", step_exit_thread, 3 },
	{ "storm", step_storm, 1 },
	{ "answer", step_answer, 40, true },
	{ "cancel", step_cancel, 30, true },
	{ "signal", step_signal, 50, true },
	{ "deadline", step_expire, 10, true },
	{ "disconnect", step_disconnect, 15, true },
	{ "close", step_close, 20, true },
	{ "client killed", step_kill_client, 8, true },
	{ "server killed", step_kill_server, 5, true },
	{ "destroy", step_destroy, 5, true },
	{ "adoption", step_adopt, 15, true },
	{ "vacancy", step_vacate, 5, true },
	{ "move", step_move_inheritance, 15, true },
};

/* A step that has not yet counted comes more often. */
static int weight_of(const struct choice *choice)
{
	return choice->weight * (choice->count ? 1 : 4);
}

static struct choice *choose(void)
{
	struct choice *choice = choices;
	int left = 0;

	for_each(each, choices) left += weight_of(each);
	for (left = (int)below(left); left >= weight_of(choice); choice++)
		left -= weight_of(choice);
	return choice;
}

static const char *find_unproven(void)
{
	for_each(choice, choices) if (!choice->count) return choice->name;
	return NULL;
}

static void set_up(void)
{
	for (int i = 0; i < NR_DEVICES; i++) {
		snprintf(devices[i].name, sizeof(devices[i].name), "dev%d", i);
		devices[i].level = 1 + i / PER_LEVEL;
	}
	for (int i = 0; i < NR_PROCESSES; i++) {
		processes[i] = (struct process){ i / PER_LEVEL, &threads[i * PER_PROCESS] };
		process_start(&processes[i]);
	}
}

static struct choice *current;

static void on_alarm(int number)
{
	broken("the step '%s' is left waiting", current->name);
}

static void take_a_step(void)
{
	struct choice *choice = current = choose();

	alarm(2 * FOREVER / MS(1000));
	if (!choice->take())
		return;
	choice->count += check_priorities(choice->name) || !choice->must_lower;
	close_now();
	score->operations++;
}

void priorities_run(uint64_t seed, int64_t end)
{
	const char *unproven;

	set_up();
	must(sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL));
	while ((unproven = find_unproven()) || now() < end) {
		check(now() < end + 7 * FOREVER, "the step '%s' never had its effect", unproven);
		take_a_step();
	}
	for_each(process, processes) process_kill(process);

	dprintf(STDOUT_FILENO, "  priorities were taken back by");
	for_each(choice, choices) if (choice->must_lower)
		dprintf(STDOUT_FILENO, " %s: %ld%c", choice->name, choice->count,
			choice == &choices[ARRAY_SIZE(choices) - 1] ? '\n' : ',');
}
