// SPDX-License-Identifier: MIT
// A module in C++, which prints what happens to it. cxx_test.sh knows what that should be.
#include <cstdio>
#include <string>
#include <unordered_map>

#include <emstar/cxx.h>
#include <emstar/emstar.h>

static_assert(sizeof(emstar::label) == sizeof(emstar_label));
static_assert(sizeof(emstar::cont) == sizeof(emstar_cont));
static_assert(std::is_trivially_copyable_v<emstar::cont>);
static_assert(!emstar::label() && !emstar::cont());
static_assert(emstar::label() == EMSTAR_LABEL_NIL);
static_assert(emstar::label(emstar_label{ 1 }) != emstar_label{ 2 });
static_assert(!std::is_move_constructible_v<emstar::ref>);

static int shout(emstar_job *, emstar_buf *reply, void *word)
{
	return emstar_buf_printf(reply, "%s!", static_cast<const char *>(word));
}

struct module {
	emstar_loop *loop;
	emstar_labels *labels;
	std::unordered_map<emstar::label, emstar::label> callees;
	char first[6] = "first", second[7] = "second", third[6] = "third";
	int step = 0, ticks = 0, results = 0;
	emstar::ref condition, workers, timer, flow;

	int ask(char *word, emstar::label &me)
	{
		if (int err = emstar_labels_add(labels, word, &me))
			return err;
		return emstar_job_start(workers, shout, word,
					emstar::cont::to<&module::on_result>(this, me),
					&callees[me]);
	}

	void on_result(emstar::label me, emstar::label you, const emstar_result &result)
	{
		std::string value(static_cast<const char *>(result.data), result.len);

		if (you && callees[me] == you)
			std::printf("%s ",
				    emstar_labels_retire(labels, me) ? value.c_str() : "stale");
		results++;
		emstar_condition_signal(condition);
	}

	int tick(emstar_event *)
	{
		ticks++;
		emstar_condition_signal(condition);
		return EMSTAR_RENEW;
	}

	int body(emstar_event *self)
	{
		EMSTAR_FLOW_BEGIN_CLEANUP(self, out);
		for (step = 0; step < 2; step++) {
			switch (step) {
			case 0:
				EMSTAR_FLOW_WAIT_UNTIL(self, condition, results == 2 && ticks >= 3,
						       EMSTAR_FOREVER);
				break;
			default:
				EMSTAR_FLOW_CALL(self,
						 emstar_job_start(workers, shout, third,
								  emstar_flow_cont(self, nullptr),
								  nullptr),
						 EMSTAR_FOREVER);
			}
		}
		std::printf("%s ", static_cast<const char *>(emstar_flow_get_result(self)->data));
		EMSTAR_FLOW_RUN(self, emstar::handler<&module::give_up>, this);
		return 0;
out:
		std::printf("cleaned ");
		return 0;
	}

	int give_up(emstar_event *self)
	{
		EMSTAR_FLOW_BEGIN(self);
		EMSTAR_FLOW_WAIT_FD(self, 1, POLLOUT, EMSTAR_FOREVER);
		EMSTAR_FLOW_YIELD(self);
		emstar_flow_cancel(self);
		EMSTAR_FLOW_SLEEP(self, EMSTAR_FOREVER);
		return 0;
	}

	void on_end(const emstar_result &result) const
	{
		std::printf("%s ", result.error == -ECANCELED ? "cancelled" : "ended");
		emstar_loop_quit(loop, 0);
	}
};

static int run(emstar_loop *loop, emstar_labels *labels)
{
	emstar::label kept, dropped;
	module m;

	m.loop = loop;
	m.labels = labels;
	if (emstar_condition_add(loop, nullptr, m.condition.address()) ||
	    emstar_workers_add(loop, EMSTAR_OPTS(workers, .threads = 1), m.workers.address()) ||
	    emstar_timer_add(loop,
			     EMSTAR_OPTS(timer, .interval = EMSTAR_MS(1),
					 .handler = emstar::handler<&module::tick>, .data = &m),
			     m.timer.address()) ||
	    emstar_flow_add(loop,
			    EMSTAR_OPTS(flow, .handler = emstar::handler<&module::body>, .data = &m,
					.cont = emstar::cont::to<&module::on_end>(&m)),
			    m.flow.address()) ||
	    m.ask(m.first, kept) || m.ask(m.second, dropped))
		return 1;
	emstar_labels_retire(labels, dropped);
	return emstar_loop_run(loop) || m.flow || !m.timer;
}

int main()
{
	emstar_labels *labels;
	emstar_loop *loop;

	if (emstar_loop_new(nullptr, &loop) || emstar_labels_new(&labels) || run(loop, labels))
		return 1;
	// The timer went with its reference, so there is nothing to serve.
	std::printf("%s %d\n", emstar_loop_get_backend(loop),
		    emstar_loop_run_once(loop, EMSTAR_MS(5)));
	emstar_labels_free(labels);
	emstar_loop_free(loop);
}
