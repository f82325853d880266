#!/usr/bin/perl
# SPDX-License-Identifier: MIT
# usage: client.pl VERB DEVICE [TEXT]
use strict;
use warnings;
use IO::Handle;
use IO::Select;

sub get {
	open my $status, '<', $_[0] or die $!;
	print <$status>;
}

sub follow_status {
	open my $status, '<', $_[0] or die $!;
	while (IO::Select->new($status)->can_read) {
		$status->clearerr;
		my @value = <$status>;
		die $! if $!{ENODEV};
		print @value;
	}
}

sub follow_stream {
	open my $stream, '<', $_[0] or die $!;
	print while <$stream>;
}

sub put {
	open my $option, '>', $_[0] or die $!;
	print $option "$_[1]\n";
	close $option or die $!;
}

sub call {
	open my $device, '+<', $_[0] or die $!;
	$device->printflush("$_[1]\n") or die $!;
	print <$device>;
}

STDOUT->autoflush;
my ($verb, @words) = @ARGV;
main->can($verb)->(@words);
