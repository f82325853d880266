# SPDX-License-Identifier: MIT
# For an emstar that is installed. For one that is only built, in the checkout TOP:
#   make EMSTAR_CFLAGS="-I$TOP/lib/include -fstack-clash-protection" \
#        EMSTAR_LIBS="-L$TOP/build/lib -Wl,-rpath,$TOP/build/lib -lemstar-mqtt -lemstar"

EMSTAR_CFLAGS ?= $(shell pkg-config --cflags emstar emstar-mqtt)
EMSTAR_LIBS ?= $(shell pkg-config --libs emstar emstar-mqtt)
CFLAGS ?= -O2 -g -Wall

programs := gps gyro fusion settings uplink

all: $(programs)

$(programs): %: %.c gateway.h
	$(CC) $(EMSTAR_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $< $(EMSTAR_LIBS) -lm

clean:
	rm -f $(programs)

.PHONY: all clean
