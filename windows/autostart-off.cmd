@echo off
rem Undoes autostart-on.cmd.
reg delete "HKCU\Software\Microsoft\Windows\CurrentVersion\Run" /v GrainQC /f >nul 2>&1
echo GrainQC will no longer start when you log on.
pause
