/* An event as the catalogue lists it. Its strings belong to the catalogue's pool. */
#ifndef LIBOP_EVENT_DESCRIPTION_H
#define LIBOP_EVENT_DESCRIPTION_H

#include "libutil/string_pool.h"

/* The least count for a hardware event whose source gives none. */
enum { OP_USUAL_MINIMUM = 500 };

/* The modifiers of an x86 counter: edge detect, invert, AnyThread, PEBS and counter mask. */
struct op_mask_flags {
	bool edge;
	bool invert;
	bool any_thread;
	bool precise;
	uint8_t threshold;
};

struct op_unit_mask {
	uint64_t value;
	const char *name; /* or NULL */
	const char *description;
	struct op_mask_flags flags;
	bool needs_libpfm; /* only libpfm4 can encode this mask */
};

enum op_mask_type { OP_MASK_MANDATORY, OP_MASK_EXCLUSIVE, OP_MASK_BITMASK };

/* Indexed by enum op_mask_type, and terminated by NULL. */
extern const char *const op_mask_type_names[];

/* Empty for an event that has no unit masks. */
struct op_mask_set {
	OP_VECTOR_FIELDS(struct op_unit_mask);
	enum op_mask_type type;
	uint64_t default_value;
	const char *default_name; /* overrides default_value unless it is NULL */
	bool lacks_default;
};

const struct op_unit_mask *op_mask_find(const struct op_mask_set *masks, const char *name);

enum op_event_origin { OP_FROM_FILE, OP_FROM_LIBPFM, OP_FROM_SYSFS, OP_FROM_VENDOR };

struct op_event_description {
	const char *name;
	OP_VECTOR(const char *) aliases;
	const char *description;
	const char *misses_of; /* the event whose misses this one counts, or NULL */
	const char *libpfm_name; /* PMU::NAME, or NULL */
	const char *extension; /* OProfile's "ext:", or NULL */
	const char *terms; /* from a vendor's list: as in "event=0xc0,umask=0x1". Otherwise NULL */
	bool needs_precision; /* it can be sampled only with PEBS */
	enum op_event_origin origin;
	uint32_t type; /* as in perf_event_attr */
	uint64_t code;
	uint64_t minimum;
	uint32_t counters; /* a bitmask of the counters that can count it; 0 for any */
	/* The CPU lacks the event if any of these bits is set in EBX of CPUID leaf 0xa. */
	uint32_t absence_bits;
	struct op_mask_set masks;
	/* Another event's name matches, so only the exact spelling or an alias finds this one. */
	bool is_hidden;
};

struct op_descriptions {
	OP_VECTOR_FIELDS(struct op_event_description);
};

void op_description_deinit(struct op_event_description *event);
void op_descriptions_deinit(struct op_descriptions *events);

/* Event names match in any letter case, and with "-" for "_". */
bool op_event_names_match(const char *a, const char *b);

/* Whether it is one of the kernel's generic events, which have the same name on every CPU. */
bool op_description_is_generic(const struct op_event_description *event);

/* The event's name or alias that matches, or NULL. */
const char *op_description_spelling(const struct op_event_description *event, const char *name);

/* Prefers an exact match of the name, then the first event whose name or alias matches. */
struct op_event_description *op_descriptions_find(const struct op_descriptions *events,
						  const char *name);

#endif
