"""Alarms and measurements to SCADA over MQTT."""
