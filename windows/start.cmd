@echo off
rem Starts the lab and shows it in the browser. After an error the window stays open, so that it can be read.
title GrainQC - closing this window stops the lab
call "%~dp0grainqc.cmd" serve --open %*
if errorlevel 1 pause
