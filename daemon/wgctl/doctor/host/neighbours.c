#include "daemon/wgctl/doctor/host/neighbours.h"

#include "base/file.h"
#include "daemon/wgctl/cli/fields.h"

#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROFILES_PATH "/sys/kernel/security/apparmor/profiles"
#define PROFILES_MAX (4U << 20)

static bool is_wg_confined(void)
{
	CLEANUP(buffer_fini) struct buffer profiles = {0};

	buffer_append_text(&profiles, "\n");
	return file_read(&profiles, NULL, PROFILES_PATH, PROFILES_MAX, &(struct error){0}) == 0 &&
	       strstr(profiles.data, "\nwg (enforce)\n");
}

/* False too if there is no wg. */
static bool wg_show_fails(const char *what)
{
	const char *const argv[] = {"wg", "show", what, NULL};
	posix_spawn_file_actions_t actions;
	int status = 0;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
	if (posix_spawnp(&pid, *argv, &actions, NULL, (char *const *)argv, environ) == 0)
		waitpid(pid, &status, 0);
	posix_spawn_file_actions_destroy(&actions);
	return status != 0;
}

void neighbours_examine(struct findings *findings, const struct subject *subject)
{
	const json_t *status = subject->status;

	if (!field_is_true(status, "keys_only") && is_wg_confined() &&
	    (wg_show_fails("interfaces") || wg_show_fails(field_text(status, "name")))) {
		findings_add(findings, NULL, "wg_refused", CAUSED_BY(APPARMOR),
			     "wg cannot find or reach the control socket");
		/* packaging/setup has the same rule. */
		findings_prescribe(
			findings,
			"echo '/run/wireguard/{,*.sock} rw, # wgd' >>/etc/apparmor.d/local/wg && "
			"apparmor_parser -r /etc/apparmor.d/wg");
	}
	if (field_is_true(status, "lacks_firewall"))
		findings_note(
			findings, NULL,
			"wgd could not set up its firewall, and its log says why. Nothing guards "
			"DNS queries, and a full tunnel gets no answers if rp_filter is 1");
	if (interface_is_outdated(status))
		findings_note(findings, NULL,
			      "the daemon is of version %s; a restart gives it " WGD_VERSION,
			      field_text(status, "version"));
}
