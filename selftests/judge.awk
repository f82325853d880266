# SPDX-License-Identifier: MIT
# Quotes one program's TAP output, and adds the verdict that selftests/run prints for it.

{ print "# " $0 }

/^1\.\.[0-9]+/ { plan = substr($1, 4) + 0 }
/^ok( |$)/ { if (toupper($0) ~ /# *(SKIP|TODO|XFAIL|XPASS)/) failed++; else passed++ }
/^not ok( |$)/ { failed++ }

END {
	if (status != 0 && seconds >= limit)
		trouble = "timed out"
	else if (passed + failed == 0)
		trouble = "no cases, exit status " status
	else if (passed + failed != plan)
		trouble = "planned " plan + 0 " cases, exit status " status
	else if (status != 0 && !failed)
		trouble = "exit status " status
	if (trouble)
		failed++

	printf "%s %d %s # %d passed, %d failed, %d s%s\n", failed ? "not ok" : "ok", number,
		program, passed, failed, seconds, trouble ? ": " trouble : ""
	exit failed > 0
}
