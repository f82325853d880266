/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Tracepoints. A request has the same label in each event, from emstar_request to emstar_reply. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM emstar

#if !defined(_EMSTAR_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _EMSTAR_TRACE_H

#include <linux/tracepoint.h>

#include "compat.h"
#include "request.h"

/* clang-format off */

/* A view of a status was published, or (with EMSTAR_VIEW_FRAMED) a record or a frame. */
TRACE_EVENT(emstar_publish,
	TP_PROTO(const struct emstar_device *dev, u32 view, u32 len),
	TP_ARGS(dev, view, len),
	TP_STRUCT__entry(__string(device, dev->path)
			 __field(u64, sequence)
			 __field(u32, view)
			 __field(u32, len)),
	TP_fast_assign(emstar_assign_str(device, dev->path);
		       __entry->sequence = dev->updates;
		       __entry->view = view;
		       __entry->len = len;),
	TP_printk("device=%s sequence=%llu view=%u len=%u",
		  __get_str(device), __entry->sequence, __entry->view, __entry->len)
);

DECLARE_EVENT_CLASS(emstar_request_class,
	TP_PROTO(const struct emstar_request *req),
	TP_ARGS(req),
	TP_STRUCT__entry(__string(device, req->conn->dev->path)
			 __field(u64, label)
			 __field(u64, connection)
			 __field(u32, len)),
	TP_fast_assign(emstar_assign_str(device, req->conn->dev->path);
		       __entry->label = req->label;
		       __entry->connection = req->conn->id;
		       __entry->len = req->payload.len;),
	TP_printk("device=%s label=%llx connection=%llu len=%u",
		  __get_str(device), __entry->label, __entry->connection, __entry->len)
);

/* A client sent a request. */
DEFINE_EVENT(emstar_request_class, emstar_request,
	TP_PROTO(const struct emstar_request *req),
	TP_ARGS(req)
);

/* The server received the request. */
DEFINE_EVENT(emstar_request_class, emstar_deliver,
	TP_PROTO(const struct emstar_request *req),
	TP_ARGS(req)
);

/* The request ended, by the server's answer or otherwise. */
TRACE_EVENT(emstar_reply,
	TP_PROTO(const struct emstar_request *req),
	TP_ARGS(req),
	TP_STRUCT__entry(__string(device, req->conn->dev->path)
			 __field(u64, label)
			 __field(u32, len)
			 __field(u32, error)
			 __field(u32, outcome)),
	TP_fast_assign(emstar_assign_str(device, req->conn->dev->path);
		       __entry->label = req->label;
		       __entry->len = req->reply.len;
		       __entry->error = req->error;
		       __entry->outcome = req->outcome;),
	TP_printk("device=%s label=%llx len=%u error=%u outcome=%u",
		  __get_str(device), __entry->label, __entry->len, __entry->error, __entry->outcome)
);

/* An open, a send, a wait or an adoption would have closed a cycle of @hops processes. */
TRACE_EVENT(emstar_refuse,
	TP_PROTO(const struct emstar_device *dev, unsigned int hops),
	TP_ARGS(dev, hops),
	TP_STRUCT__entry(__string(device, dev->path)
			 __field(unsigned int, hops)),
	TP_fast_assign(emstar_assign_str(device, dev->path);
		       __entry->hops = hops;),
	TP_printk("device=%s hops=%u", __get_str(device), __entry->hops)
);

#endif /* _EMSTAR_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
