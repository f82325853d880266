/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_DECLARE_H
#define EMSTAR_DECLARE_H

#include <emstar/schema.h>

/**
 * DOC: Declaring a schema
 *
 * EMSTAR_SCHEMA(name, type, entry...) defines a static struct emstar_schema for a structure. Put it
 * after the structure, outside any function; a header is a good place. Each entry is one of these,
 * where the unit and the help may be NULL or left out:
 *
 * * EMSTAR_FIELD(member, unit, help): a bool, an integer, an enum, a float or a double, or an array
 *   of them. An array of two dimensions counts as one long array. An array of char is text.
 * * EMSTAR_NESTED(member, schema, help): a structure with a schema, or an array of them
 * * EMSTAR_OPTIONAL(member, unit, help) and EMSTAR_OPTIONAL_NESTED(member, schema, help): the same,
 *   for a field that a reader can do without
 * * EMSTAR_CONSTANT(NAME, value, help): a name for an integer, such as a value of an enum
 *
 * Any other member, such as a pointer or a bit-field, fails to compile. A member that is not listed
 * counts as padding, and is sent as zeros. In C++ an array may also be a std::array.
 */

/* clang-format off */
#define EMSTAR_SCHEMA(name, type, ...)								\
	typedef type name##_structure;								\
	static inline size_t name##_declare(const struct emstar_field **emstar_entries_)	\
	{											\
		typedef name##_structure emstar_self_;						\
		EMSTAR_CHECK_STRUCTURE_(emstar_self_);						\
		static const struct emstar_field emstar_list_[] = { __VA_ARGS__ };		\
												\
		*emstar_entries_ = emstar_list_;						\
		return sizeof(emstar_list_) / sizeof(emstar_list_[0]);				\
	}											\
	static const struct emstar_schema name __attribute__((unused)) = {			\
		#type, sizeof(name##_structure), NULL, NULL, 0, NULL, 0, name##_declare,	\
		NULL, NULL									\
	}

#define EMSTAR_FIELD(...) EMSTAR_PLAIN_(0, __VA_ARGS__, NULL, NULL, 0)
#define EMSTAR_OPTIONAL(...) EMSTAR_PLAIN_(EMSTAR_FIELD_OPTIONAL, __VA_ARGS__, NULL, NULL, 0)
#define EMSTAR_NESTED(...) EMSTAR_NESTED_(0, __VA_ARGS__, NULL, 0)
#define EMSTAR_OPTIONAL_NESTED(...) EMSTAR_NESTED_(EMSTAR_FIELD_OPTIONAL, __VA_ARGS__, NULL, 0)
#define EMSTAR_CONSTANT(name, ...) EMSTAR_CONSTANT_(#name, __VA_ARGS__, NULL, 0)

/* What follows is not for programs to use. */

/* No parentheses go around it, since decltype() would then give a reference. */
#define EMSTAR_MEMBER_(member) ((emstar_self_ *)0)->member

#define EMSTAR_PLAIN_(flags, member, unit, help, ...)						\
	{ #member, EMSTAR_TYPE_(EMSTAR_MEMBER_(member), #member), flags,			\
	  offsetof(emstar_self_, member), EMSTAR_COUNT_(EMSTAR_MEMBER_(member)), NULL, unit, help, \
	  NULL, 0, 0, { 0, 0, 0 } }

#define EMSTAR_NESTED_(flags, member, schema, help, ...)					\
	{ #member, EMSTAR_FIELD_NESTED, flags, offsetof(emstar_self_, member),			\
	  EMSTAR_NESTED_COUNT_(EMSTAR_MEMBER_(member), schema##_structure, #member), &(schema), \
	  NULL, help, NULL, 0, 0, { 0, 0, 0 } }

#define EMSTAR_CONSTANT_(name, value, help, ...)						\
	{ name, EMSTAR_INTEGER_TYPE_(value), EMSTAR_FIELD_CONSTANT, 0, 0, NULL, NULL, help, NULL, \
	  (int64_t)(value), 0, { 0, 0, 0 } }

#define EMSTAR_BAD_TYPE_ "a field is a bool, a number, an enum or a fixed array of them; " \
	"for a structure, use EMSTAR_NESTED()"
#define EMSTAR_BAD_NESTED_ "the member is not of the structure that its schema describes"
#define EMSTAR_BAD_ALIGNMENT_ "a record is aligned to 8 bytes, and the structure needs more"

#define EMSTAR_SIGNED_(size)									\
	((size) == 1 ? EMSTAR_FIELD_INT8 : (size) == 2 ? EMSTAR_FIELD_INT16 :			\
	 (size) == 4 ? EMSTAR_FIELD_INT32 : EMSTAR_FIELD_INT64)

#ifndef __cplusplus

/* NOLINTBEGIN(bugprone-macro-parentheses): types cannot have them */

/* These are choices for _Generic(), each of a type with @form after it. */
#define EMSTAR_INTEGERS_(form)									\
	signed char form: EMSTAR_FIELD_INT8, unsigned char form: EMSTAR_FIELD_UINT8,		\
	short form: EMSTAR_FIELD_INT16, unsigned short form: EMSTAR_FIELD_UINT16,		\
	int form: EMSTAR_FIELD_INT32, unsigned int form: EMSTAR_FIELD_UINT32,			\
	long form: EMSTAR_SIGNED_(sizeof(long)),						\
	unsigned long form: EMSTAR_SIGNED_(sizeof(long)) + 1,					\
	long long form: EMSTAR_FIELD_INT64, unsigned long long form: EMSTAR_FIELD_UINT64
#define EMSTAR_NUMBERS_(form)									\
	_Bool form: EMSTAR_FIELD_BOOL, EMSTAR_INTEGERS_(form),					\
	float form: EMSTAR_FIELD_FLOAT32, double form: EMSTAR_FIELD_FLOAT64

/* An array, unlike a pointer, has another type once it has been through a comma operator. */
#define EMSTAR_IS_ARRAY_(m) (!__builtin_types_compatible_p(__typeof__(m), __typeof__((void)0, (m))))

#define EMSTAR_FIND_TYPE_(m)									\
	(!EMSTAR_IS_ARRAY_(m) ?									\
		 _Generic((m), EMSTAR_NUMBERS_(), char: EMSTAR_FIELD_UINT8, default: 0) :	\
		 _Generic((m), EMSTAR_NUMBERS_(*), char *: EMSTAR_FIELD_CHAR,			\
			  EMSTAR_NUMBERS_((*)[]), default: 0))

#define EMSTAR_ASSERT_(condition, message)							\
	(0 * sizeof(struct { _Static_assert(condition, message); char emstar_unused_; }))

#define EMSTAR_TYPE_(m, name)									\
	(EMSTAR_FIND_TYPE_(m) +									\
	 EMSTAR_ASSERT_(EMSTAR_FIND_TYPE_(m) && sizeof(m), name ": " EMSTAR_BAD_TYPE_))

#define EMSTAR_ELEMENT_SIZE_(type)								\
	((type) == EMSTAR_FIELD_FLOAT64 ? 8 : (type) == EMSTAR_FIELD_FLOAT32 ? 4 :		\
	 (type) < EMSTAR_FIELD_INT8 || (type) > EMSTAR_FIELD_UINT64 ? 1 : 1 << ((type) / 2 - 1))

#define EMSTAR_COUNT_(m)									\
	(EMSTAR_IS_ARRAY_(m) * sizeof(m) / EMSTAR_ELEMENT_SIZE_(EMSTAR_FIND_TYPE_(m)))

#define EMSTAR_NESTED_COUNT_(m, type, name)							\
	(EMSTAR_IS_ARRAY_(m) * sizeof(m) / sizeof(type) +					\
	 EMSTAR_ASSERT_(_Generic(&(m), type *: 1, type (*)[]: sizeof(m), default: 0),		\
			name ": " EMSTAR_BAD_NESTED_))

#define EMSTAR_INTEGER_TYPE_(value) _Generic((value) + 0, EMSTAR_INTEGERS_())

#define EMSTAR_CHECK_STRUCTURE_(type) _Static_assert(_Alignof(type) <= 8, EMSTAR_BAD_ALIGNMENT_)

/* NOLINTEND(bugprone-macro-parentheses) */

#else

extern "C++" {

#include <array>
#include <type_traits>

namespace emstar
{
namespace detail
{

/* The element of a member, the number of elements, and the number of dimensions */
template <typename T> struct shape {
	using element = typename std::remove_cv<T>::type;
	static constexpr uint32_t length = 1, rank = 0;
};

template <typename T, size_t N> struct shape<T[N]> {
	using element = typename shape<T>::element;
	static constexpr uint32_t length = N * shape<T>::length, rank = shape<T>::rank + 1;
};

template <typename T, size_t N> struct shape<std::array<T, N>> : shape<T[N]> {
};

template <typename T, bool = std::is_enum<T>::value> struct number {
	static constexpr uint32_t type =
		std::is_same<T, bool>::value ? EMSTAR_FIELD_BOOL :
		std::is_same<T, char>::value ? EMSTAR_FIELD_UINT8 :
		std::is_same<T, float>::value ? EMSTAR_FIELD_FLOAT32 :
		std::is_same<T, double>::value ? EMSTAR_FIELD_FLOAT64 :
		std::is_integral<T>::value && sizeof(T) <= 8 ?
			EMSTAR_SIGNED_(sizeof(T)) + std::is_unsigned<T>::value : 0;
};

template <typename T> struct number<T, true> : number<typename std::underlying_type<T>::type> {
};

template <typename T> struct plain {
	using element = typename shape<T>::element;
	static constexpr bool is_text = shape<T>::rank && std::is_same<element, char>::value;
	static constexpr uint32_t type = is_text ? +EMSTAR_FIELD_CHAR : number<element>::type;
	static constexpr uint32_t count = shape<T>::rank ? shape<T>::length : 0;
	static_assert(type && !(is_text && shape<T>::rank > 1), EMSTAR_BAD_TYPE_);
};

template <typename T, typename Structure> struct nested {
	static constexpr uint32_t count = shape<T>::rank ? shape<T>::length : 0;
	static_assert(std::is_same<typename shape<T>::element, Structure>::value,
		      EMSTAR_BAD_NESTED_);
};

/* A constant has the type that it would have in C, where a value of an enum is an int. */
template <typename T, bool = std::is_enum<T>::value && !std::is_convertible<T, int>::value>
struct promoted : number<decltype(+T())> {
};

template <typename T> struct promoted<T, true> : promoted<typename std::underlying_type<T>::type> {
};

template <typename T> struct integer : promoted<typename std::decay<T>::type> {
	static_assert(integer::type >= EMSTAR_FIELD_INT8 && integer::type <= EMSTAR_FIELD_UINT64,
		      "a constant is an integer");
};

} /* namespace detail */
} /* namespace emstar */

} /* extern "C++" */

#define EMSTAR_TYPE_(m, name) ::emstar::detail::plain<decltype(m)>::type
#define EMSTAR_COUNT_(m) ::emstar::detail::plain<decltype(m)>::count
#define EMSTAR_NESTED_COUNT_(m, type, name) ::emstar::detail::nested<decltype(m), type>::count
#define EMSTAR_INTEGER_TYPE_(value) ::emstar::detail::integer<decltype(value)>::type

#define EMSTAR_CHECK_STRUCTURE_(type)								\
	static_assert(std::is_trivially_copyable<type>::value &&				\
		      std::is_standard_layout<type>::value,					\
		      "a value is copied as bytes, so its structure must be plain");		\
	static_assert(alignof(type) <= 8, EMSTAR_BAD_ALIGNMENT_)

#endif
/* clang-format on */

#endif
