@echo off
rem Starts the simulated lab and shows it in the browser. Its port leaves the real lab's free.
title GrainQC demo - closing this window stops it
call "%~dp0grainqc.cmd" demo --open --port 8001 %*
if errorlevel 1 pause
