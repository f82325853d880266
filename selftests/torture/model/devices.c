// SPDX-License-Identifier: MIT
/* How devices, connections and mounts begin and end. */
#include "model.h"

struct name name_of(int index)
{
	static const struct name sorts[] = {
		{ .kind = EMSTAR_KIND_REQUEST },
		{ .kind = EMSTAR_KIND_STATUS, .flags = EMSTAR_DEVICE_PASSIVE },
		{ .kind = EMSTAR_KIND_STREAM, .flags = EMSTAR_DEVICE_PASSIVE },
		{ .kind = EMSTAR_KIND_FRAMES, .flags = EMSTAR_DEVICE_PASSIVE },
		{ .kind = EMSTAR_KIND_REQUEST },
		{ .kind = EMSTAR_KIND_STATUS },
		{ .kind = EMSTAR_KIND_STREAM },
		{ .kind = EMSTAR_KIND_FRAMES },
	};
	struct name name = sorts[index % ARRAY_SIZE(sorts)];

	name.directory = index < NR_NAMES * 3 / 4 ? FIRST_MOUNT : SECOND_MOUNT;
	name.base[0] = 'a' + index;
	return name;
}

/* Between two mounts, the second's directory is an ordinary one. */
static int create(const struct name *name, bool waits, int loans)
{
	_Alignas(struct blob) char value[BLOB_MAX], schema[BLOB_MAX];
	struct emstar_ioc_create args = {
		.name = (uintptr_t)name->base,
		.kind = name->kind,
		.flags = name->flags | EMSTAR_DEVICE_WRITABLE |
			 (waits ? EMSTAR_DEVICE_WAITS_FOR_CHILDREN : 0) |
			 (chance() & (EMSTAR_DEVICE_CONNECTIONS | EMSTAR_DEVICE_CANCELS)),
		.mode = 0666,
		.timeout = MS(1 + below(100)),
	};
	int directory = allow(open(name->directory, O_RDONLY | O_CLOEXEC)), fd;

	if (name->kind == EMSTAR_KIND_STREAM) {
		args.ring_size = BLOB_MAX + 32 + below(BLOB_MAX);
	} else if (name->kind == EMSTAR_KIND_FRAMES) {
		args.flags &= ~EMSTAR_DEVICE_WRITABLE;
		args.max_size = BLOB_MAX;
		args.borrow = loans;
	} else {
		args.value.views = EMSTAR_VALUE_TEXT;
		args.value.text = (uintptr_t)value;
		args.value.text_len = blob_fill(value, 0, BLOB_MAX);
	}
	if (name->kind == EMSTAR_KIND_STATUS) {
		strcpy(args.type, "blob");
		args.value.views |= EMSTAR_VALUE_BINARY;
		args.value.binary = args.value.text;
		args.value.binary_len = args.value.text_len;
	}
	if (!one_in(4)) {
		args.schema = (uintptr_t)schema;
		args.schema_len = blob_fill(schema, name->base[0], BLOB_MAX);
	}
	fd = allow(ioctl(directory, EMSTAR_IOC_CREATE, &args), EEXIST, ENOTTY);
	close(directory);
	return fd;
}

void act_create(struct file *none)
{
	struct file *file = table_begin_open();
	struct name name;
	int fd;

	if (!file)
		return;
	file->name = below(NR_NAMES);
	file->is_server = file->has_edge = true;
	file->waits = one_in(2);
	file->life = my_slot->life;
	file->lives = life_bit(my_slot->life);
	file->lender.limit = 1 + below(MAX_LOANS);

	name = name_of(file->name);
	fd = create(&name, file->waits, file->lender.limit);
	if (fd >= 0)
		file->instance = info_of(fd).instance;
	table_end_open(file, fd);
}

static void start_reading(struct file *file, int fd)
{
	struct emstar_ioc_info info = info_of(fd);
	struct emstar_ioc_select framed = { .view = EMSTAR_VIEW_FRAMED };

	file->instance = info.instance;
	if (info.kind != EMSTAR_KIND_STREAM || (file->access & O_ACCMODE) == O_WRONLY)
		return;
	/* An ending may already have moved the position, and counted that as lost. */
	file->is_framed = !allow(ioctl(fd, EMSTAR_IOC_SELECT, &framed), ENODEV);
	file->next_record = info.position;
}

/* Only the first makes a passive reader. The last two look like it, and are ordinary. */
static int any_access(uint32_t kind)
{
	static const int rare[] = { EMSTAR_O_PASSIVE, O_RDONLY | O_SYNC, O_RDWR | O_DSYNC };

	if (kind == EMSTAR_KIND_FRAMES)
		return one_in(2) ? O_RDONLY : rare[one_in(4)];
	if (one_in(4))
		return one_in(2) ? rare[0] : one_of(rare);
	return one_in(4) ? O_RDONLY : O_RDWR;
}

/* It favours the devices of ancestors, since those are the likeliest to be refused for them. */
static int any_name(void)
{
	uint64_t ancestors = one_in(4) ? family_ancestors(true) : 0;
	int name = below(NR_NAMES), count = 0;

	for_each_file(file)
		if (file->is_server && graph_owners(file, true) & ancestors && one_in(++count))
			name = file->name;
	return name;
}

void act_open(struct file *none)
{
	struct file *file = table_begin_open();
	unsigned int changes = world->changes;
	struct opening opening;
	struct name name;
	int access, fd;
	char path[32];
	bool writes;

	if (!file)
		return;
	file->name = any_name();
	name = name_of(file->name);
	access = any_access(name.kind);
	writes = access & O_RDWR;
	file->access = access | (one_in(4) ? O_NONBLOCK : 0);
	file->has_edge = writes ||
			 (access != EMSTAR_O_PASSIVE && !(name.flags & EMSTAR_DEVICE_PASSIVE));
	file->life = my_slot->life;
	if (writes)
		family_begin_open(file, &opening);

	snprintf(path, sizeof(path), "%s/%s", name.directory, name.base);
	fd = allow(open(path, file->access), ENOENT, ENODEV, EDEADLK);
	if (fd == -EDEADLK) {
		check(file->has_edge, "an open that makes no edge was refused");
		graph_check_refusal(file, writes, changes);
	} else if (fd >= 0) {
		if (writes)
			family_end_open(file, &opening);
		start_reading(file, fd);
	}
	table_end_open(file, fd);
	if (fd >= 0)
		graph_check_acyclic();
}

void act_read_schema(struct file *file)
{
	_Alignas(struct blob) char schema[BLOB_MAX];
	struct emstar_ioc_schema args = { (uintptr_t)schema, sizeof(schema) };
	int len = allow(ioctl(fd_of(file), EMSTAR_IOC_SCHEMA, &args), ENODEV);
	struct emstar_ioc_info info = info_of(fd_of(file));

	if (len < 0) {
		check(!file->is_server && !info.owner, "a schema was freed too soon");
		return;
	}
	check((uint32_t)len == info.schema_len, "a schema changed its length");
	check(!len || blob_check(schema, len, "a schema")->id == 'a' + (uint32_t)file->name,
	      "a device has the schema of another");
}

void act_end(struct file *file)
{
	file->cut = true;
	world->changes++;
	allow(ioctl(fd_of(file), file->is_server ? EMSTAR_IOC_DESTROY : EMSTAR_IOC_DISCONNECT, 0));
	world->changes++;
	file->gone = true;
}

void act_adopt(struct file *file)
{
	unsigned int owner, changes;
	uint64_t owners;
	int err;

	if (!table_claim(file))
		return;
	owners = atomic_fetch_or(&file->lives, life_bit(my_slot->life));
	owner = atomic_exchange(&file->life, 0);
	changes = ++world->changes;

	err = allow(ioctl(fd_of(file), EMSTAR_IOC_ADOPT, 0), EDEADLK, EBUSY, ENODEV);
	if (err == -EDEADLK)
		graph_check_adoption_refusal(file, changes);
	if (!err && owner != my_slot->life)
		loans_reset(file, !owner);

	world->changes++;
	file->lives = err ? owners : life_bit(my_slot->life);
	file->life = err ? owner : my_slot->life;
	file->claimant = 0;
	graph_check_acyclic();
}

/* The devices of the old mount go on. */
void act_remount(struct file *none)
{
	allow(umount2(SECOND_MOUNT, MNT_DETACH), EINVAL);
	allow(mount("emstar", SECOND_MOUNT, "emstar", 0, NULL), ENOENT);
	score->operations++;
}
