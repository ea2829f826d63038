#include "daemon/monitor/network/marks.h"

#include "daemon/monitor/network/survey.h"

/* wg-quick's choice. */
#define FIRST_TABLE 51820
#define TABLES_TRIED 4096

void marks_init(struct marks *marks, struct state_file *state)
{
	*marks = (struct marks){0};
	state_file_add_number(state, "file_mark", &marks->from_file);
	state_file_add_number(state, "automatic_mark", &marks->automatic);
}

/* A table that was ours stays so, unless another tunnel found it empty and took it. */
static uint32_t own_table(const struct survey *survey, const char *name, uint32_t remembered)
{
	const uint32_t claimed = survey_own_table(survey, name);

	if (remembered && !survey_is_taken(survey, remembered, name))
		return remembered;
	if (claimed >= FIRST_TABLE && claimed < FIRST_TABLE + TABLES_TRIED &&
	    !survey_is_taken(survey, claimed, name))
		return claimed;
	for (uint32_t table = FIRST_TABLE; table < FIRST_TABLE + TABLES_TRIED; table++)
		if (survey_is_unused(survey, table))
			return table;
	return 0;
}

bool marks_choose(const struct marks *marks, struct marks *after, struct intent *intent,
		  uint32_t running, struct interface *interface, struct error *error)
{
	CLEANUP(survey_fini) struct survey survey = {0};

	intent->mark = after->from_file;
	if (!intent->mark && running != marks->from_file && running != marks->automatic)
		intent->mark = running;
	after->automatic = 0;
	if (!intent_needs_mark(intent))
		return true;
	if (!survey_take(&survey, interface, error))
		return false;

	const bool is_taken = survey_is_taken(&survey, intent->mark, interface->name);

	/* This one may be the engine's choice, which must not get us into another's table. */
	if (intent->mark && !after->from_file &&
	    (is_taken || survey_is_shared(&survey, intent->mark))) {
		error_set(error, "the fwmark %u names a routing table that is in use",
			  intent->mark);
		return false;
	}
	intent->table =
		is_taken ? own_table(&survey, interface->name, marks->automatic) : intent->mark;
	if (!intent->mark)
		intent->mark = after->automatic = intent->table;
	error_set(error, "cannot find a free routing table");
	return intent->table != 0;
}
