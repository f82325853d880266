/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_EMSTAR_H
#define EMSTAR_EMSTAR_H

#include <emstar/base.h>
#include <emstar/board.h>
#include <emstar/buf.h>
#include <emstar/call.h>
#include <emstar/child.h>
#include <emstar/client.h>
#include <emstar/collector.h>
#include <emstar/command.h>
#include <emstar/declare.h>
#include <emstar/device.h>
#include <emstar/event.h>
#include <emstar/explain.h>
#include <emstar/fd.h>
#include <emstar/file.h>
#include <emstar/flow.h>
#include <emstar/follow.h>
#include <emstar/job.h>
#include <emstar/label.h>
#include <emstar/link.h>
#include <emstar/listing.h>
#include <emstar/log.h>
#include <emstar/logger.h>
#include <emstar/loop.h>
#include <emstar/module.h>
#include <emstar/notify.h>
#include <emstar/option.h>
#include <emstar/param.h>
#include <emstar/post.h>
#include <emstar/prepare.h>
#include <emstar/queue.h>
#include <emstar/remote.h>
#include <emstar/request.h>
#include <emstar/schema.h>
#include <emstar/server.h>
#include <emstar/signal.h>
#include <emstar/stats.h>
#include <emstar/status.h>
#include <emstar/stream.h>
#include <emstar/task.h>
#include <emstar/timer.h>
#include <emstar/watch.h>

#endif
