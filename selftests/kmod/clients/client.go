// SPDX-License-Identifier: MIT
// usage: client-go VERB DEVICE [TEXT]
package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"os"
	"syscall"
)

func get(path string) error {
	value, err := os.ReadFile(path)
	fmt.Printf("%s", value)
	return err
}

func followStatus(path string) error {
	status, err := os.Open(path)
	if err != nil {
		return err
	}
	defer status.Close()
	raw, _ := status.SyscallConn()
	buffer := make([]byte, 4096)
	raw.Read(func(fd uintptr) (done bool) { // runs now, and whenever the fd is readable again
		for n := 1; n > 0; {
			if n, err = syscall.Read(int(fd), buffer); err != nil {
				return true
			}
			fmt.Printf("%s", buffer[:n])
		}
		return false
	})
	return err
}

func followStream(path string) error {
	stream, err := os.Open(path)
	if err != nil {
		return err
	}
	defer stream.Close()
	lines := bufio.NewScanner(stream)
	for lines.Scan() {
		fmt.Println(lines.Text())
	}
	return lines.Err()
}

func put(path, text string) error {
	return os.WriteFile(path, []byte(text+"\n"), 0)
}

func call(path, text string) error {
	device, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer device.Close()
	if _, err = fmt.Fprintln(device, text); err != nil {
		return err
	}
	reply, err := io.ReadAll(device)
	fmt.Printf("%s", reply)
	return err
}

func main() {
	var err error
	switch path := os.Args[2]; os.Args[1] {
	case "get":
		err = get(path)
	case "follow_status":
		err = followStatus(path)
	case "follow_stream":
		err = followStream(path)
	case "put":
		err = put(path, os.Args[3])
	case "call":
		err = call(path, os.Args[3])
	}
	if err != nil {
		log.Fatal(err)
	}
}
