@echo off
rem Has Windows run start.cmd, with these arguments, whenever this user logs on.
reg add "HKCU\Software\Microsoft\Windows\CurrentVersion\Run" /v GrainQC /d "\"%~dp0start.cmd\" %*" /f >nul
if not errorlevel 1 echo GrainQC will start whenever you log on to this computer.
pause
