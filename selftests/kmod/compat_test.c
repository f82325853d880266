// SPDX-License-Identifier: MIT
/* 32-bit programs on a 64-bit kernel, with 64-bit programs at the other end. */
#include <libgen.h>
#include <limits.h>
#include <sys/prctl.h>

#include "helpers.h"
#include "kselftest_harness.h"

/* The programs are beside this one, which the sandbox may hide. */
static int open_party(int bits)
{
	char self[PATH_MAX] = {}, path[PATH_MAX];

	must(readlink("/proc/self/exe", self, sizeof(self) - 1));
	snprintf(path, sizeof(path), "%s/party%d", dirname(self), bits);
	return must(open(path, O_RDONLY));
}

static pid_t start_party(int program, char *role)
{
	pid_t pid = must(fork());

	if (!pid) {
		must(prctl(PR_SET_PDEATHSIG, SIGKILL));
		must(fexecve(program, (char *[]){ "party", role, NULL }, environ));
	}
	return pid;
}

static int exit_status(pid_t pid)
{
	int status;

	must(waitpid(pid, &status, 0));
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void run_pair(struct __test_metadata *_metadata, int server_bits, int client_bits)
{
	int server_program = open_party(server_bits);
	int client_program = open_party(client_bits);
	pid_t server;

	enter_sandbox();
	server = start_party(server_program, "server");
	wait_until(exists("request"));
	ASSERT_EQ(client_bits, exit_status(start_party(client_program, "client")));
	EXPECT_EQ(server_bits, exit_status(server));
}

TEST(a_32_bit_client_uses_a_64_bit_server)
{
	run_pair(_metadata, 64, 32);
}

TEST(a_64_bit_client_uses_a_32_bit_server)
{
	run_pair(_metadata, 32, 64);
}

TEST_HARNESS_MAIN
