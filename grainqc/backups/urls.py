from grainqc.backups.api.views import BackupScheduleViewSet
from grainqc.backups.tables import backup_register
from grainqc.common.api import viewset_routes

urlpatterns = backup_register.pages
api = viewset_routes("backups", BackupScheduleViewSet)
