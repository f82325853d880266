/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_EMSTAR_H
#define EMSTAR_EMSTAR_H

#include <emstar/base.h>
#include <emstar/server.h>
#include <emstar/listing.h>
#include <emstar/explain.h>
#include <emstar/device.h>
#include <emstar/client.h>
#include <emstar/buf.h>
#include <emstar/event.h>
#include <emstar/fd.h>
#include <emstar/label.h>
#include <emstar/log.h>
#include <emstar/loop.h>
#include <emstar/notify.h>
#include <emstar/timer.h>

#endif
