/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_CXX_H
#define EMSTAR_CXX_H

#include <emstar/event.h>
#include <emstar/label.h>

/**
 * DOC: C++
 *
 * With C++17 or later this header adds small types that convert to those of the C interface. None
 * of them allocates or throws. An exception cannot pass through the library, so an exception that
 * escapes from a member function called through emstar::cont or emstar::handler terminates the
 * program.
 *
 * emstar::label is a struct emstar_label that starts as nil, can be compared and hashed, and is
 * true unless it is nil.
 *
 * emstar::cont is a struct emstar_cont that starts empty. cont::to<&T::member>(object, me) makes
 * one that calls object->member(me, you, result), or object->member(result); the object must
 * outlive the call. Calling a cont hands it a result, as emstar_cont_call() does.
 *
 * emstar::handler<&T::member> is the handler of a timer, a notification or a flow whose data is a
 * T *. It calls member(event).
 *
 * emstar::ref is the owner's reference to an event, and destroys the event when it goes out of
 * scope. It cannot be copied or moved. Pass its address() as the last argument of an event's
 * constructor.
 */
#if defined(__cplusplus) && __cplusplus >= 201703L

#include <functional>
#include <type_traits>

namespace emstar
{

struct label : emstar_label {
	constexpr label() noexcept : emstar_label{ 0 }
	{
	}

	constexpr label(emstar_label other) noexcept : emstar_label(other)
	{
	}

	constexpr explicit operator bool() const noexcept
	{
		return value != 0;
	}

	friend constexpr bool operator==(label a, label b) noexcept
	{
		return a.value == b.value;
	}

	friend constexpr bool operator!=(label a, label b) noexcept
	{
		return a.value != b.value;
	}

	friend constexpr bool operator<(label a, label b) noexcept
	{
		return a.value < b.value;
	}
};

namespace detail
{

template <typename Member, typename Class> Class *owner_of(Member Class::*);

template <auto member> using owner = decltype(owner_of(member));

template <auto member>
void deliver(emstar_label me, emstar_label you, const emstar_result *result, void *data) noexcept
{
	auto object = static_cast<owner<member>>(data);

	if constexpr (std::is_invocable_v<decltype(member), owner<member>, const emstar_result &>)
		(object->*member)(*result);
	else
		(object->*member)(label(me), label(you), *result);
}

} /* namespace detail */

struct cont : emstar_cont {
	constexpr cont() noexcept : emstar_cont{ nullptr, label(), nullptr }
	{
	}

	constexpr cont(emstar_cont other) noexcept : emstar_cont(other)
	{
	}

	constexpr cont(emstar_cont_fn function, label caller, void *context = nullptr) noexcept
	    : emstar_cont{ function, caller, context }
	{
	}

	template <auto member>
	static constexpr cont to(detail::owner<member> object, label caller = {}) noexcept
	{
		return { detail::deliver<member>, caller, object };
	}

	constexpr explicit operator bool() const noexcept
	{
		return fn != nullptr;
	}

	void operator()(label you, const emstar_result &result) const noexcept
	{
		emstar_cont_call(*this, you, &result);
	}
};

template <auto member> int handler(emstar_event *event, void *data) noexcept
{
	return (static_cast<detail::owner<member>>(data)->*member)(event);
}

/* clang-format off */
class ref {
public:
	ref() = default;
	ref(const ref &) = delete;
	ref &operator=(const ref &) = delete;

	~ref()
	{
		emstar_event_destroy(event);
	}

	emstar_event **address() noexcept
	{
		return &event;
	}

	operator emstar_event *() const noexcept
	{
		return event;
	}

private:
	emstar_event *event = nullptr;
};
/* clang-format on */

} /* namespace emstar */

template <> struct std::hash<emstar::label> {
	size_t operator()(emstar::label label) const noexcept
	{
		return std::hash<uint64_t>()(label.value);
	}
};

#endif

#endif
