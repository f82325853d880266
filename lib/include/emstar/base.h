/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_BASE_H
#define EMSTAR_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EMSTAR_EXPORT __attribute__((visibility("default")))
#define EMSTAR_PRINTF(string, first) __attribute__((format(printf, string, first)))

/* clang-format off */
#ifdef __cplusplus
#define EMSTAR_BEGIN_DECLS extern "C" {
#define EMSTAR_END_DECLS }
#else
#define EMSTAR_BEGIN_DECLS
#define EMSTAR_END_DECLS
#endif
/* clang-format on */

/**
 * DOC: Options
 *
 * EMSTAR_OPTS(kind, .field = value, ...) is a pointer to a temporary struct emstar_KIND_opts, for
 * use as an argument. It fills in the structure's size and leaves other fields zero, which is
 * always the default. In C++ it needs C++20 or GNU extensions, and the fields in the order of their
 * declaration.
 *
 * The size lets a program run with an older or newer library than it was built for. Fields that the
 * program does not know take their defaults. If the program sets a field that the library does not
 * know, the call fails with -E2BIG. No function keeps a pointer to an option structure.
 */
/* clang-format off */
#ifdef __cplusplus
extern "C++" template <typename T> constexpr const T *emstar_opts_address(const T &opts)
{
	return &opts;
}

#define EMSTAR_OPTS(kind, ...)								\
	emstar_opts_address([&] {							\
		_Pragma("GCC diagnostic push")						\
		_Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"")	\
		return emstar_##kind##_opts{ .size = sizeof(emstar_##kind##_opts), __VA_ARGS__ }; \
		_Pragma("GCC diagnostic pop")						\
	}())
#else
#define EMSTAR_OPTS(kind, ...)								\
	(&(const struct emstar_##kind##_opts){						\
		.size = sizeof(struct emstar_##kind##_opts), __VA_ARGS__ })
#endif
/* clang-format on */

/**
 * DOC: Times
 *
 * Times and durations are int64_t nanoseconds. EMSTAR_US(), EMSTAR_MS() and EMSTAR_SEC() convert
 * whole or fractional numbers. EMSTAR_FOREVER is a duration that never ends and a time that
 * never comes.
 */
#define EMSTAR_US(n) ((int64_t)(INT64_C(1000) * (n)))
#define EMSTAR_MS(n) ((int64_t)(INT64_C(1000000) * (n)))
#define EMSTAR_SEC(n) ((int64_t)(INT64_C(1000000000) * (n)))
#define EMSTAR_FOREVER INT64_MAX

EMSTAR_BEGIN_DECLS

/**
 * emstar_version() - get the release of the library that the program is running with
 *
 * Context: Any thread, or a signal handler.
 * Return: A static string such as "1.2.0". It may be later than the release that the program was
 * built with.
 */
EMSTAR_EXPORT const char *emstar_version(void);

/**
 * emstar_now() - read the monotonic clock
 *
 * Context: Any thread, or a signal handler.
 * Return: CLOCK_MONOTONIC, in nanoseconds.
 */
EMSTAR_EXPORT int64_t emstar_now(void);

/**
 * emstar_time_add() - add a duration to a time, with no overflow
 * @time: a time, not negative
 * @duration: what to add
 *
 * Return: The sum, or EMSTAR_FOREVER if it is too large.
 */
EMSTAR_EXPORT int64_t emstar_time_add(int64_t time, int64_t duration);

EMSTAR_END_DECLS

#endif
